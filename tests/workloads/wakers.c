/*
 * One thread waits, and two functions take turns to keep it waiting, the first three times as long.
 * Each makes up for the times that it overslept. It prints the seconds waited for each.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, disable_tail_calls))
#define SHORT_US 4000

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char others[96];
	pthread_mutex_t lock;
} registry = { "in .data", PTHREAD_MUTEX_INITIALIZER };
static pthread_mutex_t *lock = &table_lock;
static pthread_cond_t queue_ready = PTHREAD_COND_INITIALIZER;
static int ends[2], rounds, short_us = SHORT_US;
static atomic_int begun, ended, released, waiter_tid;
static double asleep_since, waited[2];
static const char *way;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static int is(const char *name)
{
	return !strcmp(way, name);
}

static int waiter_sleeps(void)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter_tid);

	FILE *file = fopen(path, "r");

	fgets(text, sizeof(text), file);
	fclose(file);
	return strstr(text, ") S ") != NULL;
}

static KEPT void wait_with_timeouts(int round)
{
	while (released < round) {
		double deadline = now() + 0.0015;
		struct timespec until = { deadline, (deadline - (long)deadline) * 1e9 };

		pthread_cond_clockwait(&queue_ready, &table_lock, CLOCK_MONOTONIC, &until);
	}
}

static KEPT void want(int round)
{
	if (ends[1]) {
		read(ends[0], &(char){ 0 }, 1);
		return;
	}
	pthread_mutex_lock(lock);
	if (is("timeouts"))
		wait_with_timeouts(round);
	while (is("condition") && released < round)
		pthread_cond_wait(&queue_ready, lock);
	pthread_mutex_unlock(lock);
}

static void *waiter(void *unused)
{
	pthread_setname_np(pthread_self(), "waiter");
	waiter_tid = gettid();
	for (int round = 1; round <= rounds; round++) {
		while (begun < round)
			usleep(100);
		asleep_since = now();
		ended = -round;
		want(round);
		ended = round;
	}
	return unused;
}

static inline __attribute__((always_inline, nodebug)) void hold(int microseconds, double *sum)
{
	int signals = is("condition") || is("timeouts"), round = begun + 1;

	if (!signals && !ends[1])
		pthread_mutex_lock(lock);
	begun = round;
	while (ended != -round || !waiter_sleeps())
		usleep(100);

	int turns = (round + 1) / 2, shortest = microseconds / 2;
	double due = turns * microseconds - (*sum + now() - asleep_since) * 1e6;

	usleep(due > shortest ? due : shortest);
	*sum += now() - asleep_since;
	if (ends[1]) {
		write(ends[1], "", 1);
	} else {
		if (signals)
			pthread_mutex_lock(lock);
		released = round;
		pthread_mutex_unlock(lock);
		pthread_cond_signal(&queue_ready);
	}
	while (ended != round)
		usleep(100);
}

static KEPT void hold_long(void)
{
	hold(3 * short_us, &waited[0]);
}

static KEPT void hold_short(void)
{
	hold(short_us, &waited[1]);
}

static void connect_ends(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (void *)&address, sizeof(address)))
		exit(1);
	listen(listener, 1);
	getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) });
	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(ends[1], (void *)&address, sizeof(address)))
		exit(1);
	ends[0] = accept(listener, NULL, NULL);
}

static KEPT void time_out(int microseconds)
{
	double deadline = now() + microseconds / 1e6;
	struct timespec until = { deadline, (deadline - (long)deadline) * 1e9 };

	pthread_cond_clockwait(&queue_ready, &table_lock, CLOCK_MONOTONIC, &until);
}

static KEPT void pause_long(void)
{
	time_out(3 * short_us);
}

static KEPT void pause_short(void)
{
	time_out(short_us);
}

/* No thread ends these waits. The two on the futex differ only in a caller. */
static KEPT void use_timers(void)
{
	pthread_mutex_lock(&table_lock);
	for (int round = 0; round < rounds; round++) {
		pause_long();
		pause_short();
	}
	usleep(10 * short_us);
}

/* Each wait is on a futex of its own. */
static KEPT void use_many_locks(void)
{
	long *words = calloc(rounds, sizeof(*words));

	for (int round = 0; round < rounds; round++)
		syscall(SYS_futex, &words[round], 0, 0, &(struct timespec){ 0, 1000 * short_us });
}

/* WAY ROUNDS [SHORT_MICROSECONDS] */
int main(int argc, char **argv)
{
	pthread_t thread;

	way = argv[1];
	rounds = atoi(argv[2]);
	if (argc > 3)
		short_us = atoi(argv[3]);
	if (is("timers") || is("many")) {
		(is("many") ? use_many_locks : use_timers)();
		return 0;
	}
	if (is("pipe"))
		pipe(ends);
	if (is("tcp"))
		connect_ends();
	if (is("member"))
		lock = &registry.lock;
	if (is("heap"))
		lock = calloc(1, sizeof(*lock));
	pthread_create(&thread, NULL, waiter, NULL);
	for (int round = 0; round < rounds; round += 2) {
		hold_long();
		hold_short();
	}
	pthread_join(thread, NULL);
	printf("hold_long %f\nhold_short %f\nlock %ld\n", waited[0], waited[1], (long)lock);
	return 0;
}
