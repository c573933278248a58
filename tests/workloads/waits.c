/*
 * waits MODE [ARG]: threads that wait in known ways. Each line of output is a name and the seconds
 * that the program itself measured for it.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold;
static int channel[2];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Prints the time that @body spent off the CPU. */
#define WAITER(name, body)                                                            \
	NOINLINE void *name(void *argument)                                           \
	{                                                                             \
		double start = now(), used = thread_seconds();                        \
		body;                                                                 \
		dprintf(1, #name " %f\n", now() - start - (thread_seconds() - used)); \
		return argument;                                                      \
	}

WAITER(long_sleep, usleep(700000))
WAITER(short_sleeps, for (int i = 0; i < 100; i++) usleep(4000))
WAITER(tiny_sleeps, for (int i = 0; i < 1000; i++) usleep(100))
WAITER(contended_mutex, pthread_mutex_lock(&locks[0]))
WAITER(blocked_pipe, (void)!read(channel[0], &(char){ 0 }, 1))
WAITER(synced_writes, int fd = open(argument, O_WRONLY | O_CREAT | O_SYNC, 0600);
       for (int i = 0; i < 50; i++)(void) !write(fd, "data", 4))

/* Unlike the clocks, the scheduler's own count leaves out what a hypervisor takes. */
static double seconds_in_run_queue(void)
{
	char text[64] = {}, *after_run_time;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) <= 0)
		abort();
	close(fd);
	(void)strtod(text, &after_run_time);
	return strtod(after_run_time, NULL) / 1e9;
}

NOINLINE void *crowded(void *unused)
{
	double before = seconds_in_run_queue();

	spin_until(0.4);
	dprintf(1, "crowded %f\n", seconds_in_run_queue() - before);
	return unused;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, argument);
	return thread;
}

static void known_waits(void)
{
	pthread_mutex_lock(&locks[0]);
	(void)!pipe(channel);

	pthread_t threads[] = { start(long_sleep, NULL), start(short_sleeps, NULL),
				start(contended_mutex, NULL), start(blocked_pipe, NULL) };

	usleep(300000);
	pthread_mutex_unlock(&locks[0]);
	usleep(200000);
	(void)!write(channel[1], "", 1);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

struct life {
	double share;
	long tid;
	double seconds;
};

/* Runs for a share of the time, in stretches of up to 100 ms. */
static void *live(void *argument)
{
	struct life *life = argument;
	double began = now();

	for (int i = 1; i <= 20; i++) {
		spin_until(i * 0.1 * life->share);
		usleep(100000 * (1 - life->share));
	}
	life->tid = gettid();
	life->seconds = now() - began;
	return NULL;
}

/* A life is longer than the thread itself sees, and shorter than its parent does. */
static void *time_a_life(void *share)
{
	struct life life = { *(double *)share };
	double born = now();

	pthread_join(start(live, &life), NULL);
	dprintf(1, "%ld %f\nouter_%ld %f\n", life.tid, life.seconds, life.tid, now() - born);
	return NULL;
}

static void lives(void)
{
	double shares[] = { 0, 0.3, 0.6 };
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		threads[i] = start(time_a_life, &shares[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

#define DEADLOCKER(name, first)                       \
	NOINLINE void *name(void *unused)             \
	{                                             \
		pthread_mutex_lock(&locks[first]);    \
		pthread_barrier_wait(&both_hold);     \
		pthread_mutex_lock(&locks[!(first)]); \
		return unused;                        \
	}

DEADLOCKER(holds_first, 0)
DEADLOCKER(holds_second, 1)

NOINLINE void *idles(void *unused)
{
	pause();
	return unused;
}

static void deadlock(long idle_threads)
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start(holds_first, NULL);
	start(holds_second, NULL);
	while (idle_threads--)
		start(idles, NULL);
	dprintf(1, "ready\n");
	pause();
}

/* Out of step with the others, so that some thread wakes at every moment. */
NOINLINE void *naps(void *unused)
{
	for (long length = random() % 100000;; length = 100000)
		usleep(length);
	return unused;
}

static void nappers(long count)
{
	while (count--)
		start(naps, NULL);
	dprintf(1, "ready\n");
	pause();
}

NOINLINE void touch_pages(long count)
{
	char *pages = mmap(NULL, count * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, count * 4096, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		((volatile char *)pages)[i * 4096] = 1;
}

NOINLINE void ask_for_parent(long count)
{
	while (count--)
		syscall(SYS_getppid);
}

static void spin_for(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		;
}

/* Under a name of their own and between pauses, so that no other call is thinned with these. */
static void ask_at_leisure(long count)
{
	prctl(PR_SET_NAME, "asking");
	spin_for(0.01);
	while (count--) {
		ask_for_parent(1);
		spin(10000);
	}
	spin_for(0.1);
	prctl(PR_SET_NAME, "done");
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (!strcmp(mode, "known"))
		known_waits();
	if (!strcmp(mode, "lives"))
		lives();
	if (!strcmp(mode, "deadlock"))
		deadlock(number);
	if (!strcmp(mode, "nappers"))
		nappers(number);
	if (!strcmp(mode, "faults"))
		touch_pages(number);
	if (!strcmp(mode, "syscalls"))
		ask_for_parent(number);
	if (!strcmp(mode, "paced_syscalls"))
		ask_at_leisure(number);
	if (!strcmp(mode, "mixed"))
		long_sleep(tiny_sleeps(NULL));
	if (!strcmp(mode, "states")) {
		pthread_t rival = start(crowded, NULL);

		crowded(NULL);
		pthread_join(rival, NULL);
		long_sleep(synced_writes(argv[2]));
	}
	return 0;
}
