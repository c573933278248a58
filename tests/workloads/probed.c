/*
 * Calls functions a known number of times, by known paths, and slowly enough for any budget.
 * probed calls|storm|threads|forks COUNT. With a third argument it first waits for a line.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define WHOLE __attribute__((noipa))
#define THREADS 4

unsigned short shop_sale_semaphore __attribute__((section(".probes")));
static volatile long sink;
static long count, pause_ns;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void melted(void)
{
	sink += 3;
}

inline __attribute__((always_inline)) void half_melted(void)
{
	sink += 5;
}
extern void half_melted(void);
void (*volatile call_half_melted)(void) = half_melted;

__attribute__((used)) static void *choose(void)
{
	return half_melted;
}
void indirect(void) __attribute__((ifunc("choose")));

WHOLE void target(void)
{
	melted();
	half_melted();
	if (shop_sale_semaphore)
		STAP_PROBE(shop, sale);
	if (pause_ns) {
		syscall(SYS_getppid);
		for (long end = now_ns() + pause_ns; now_ns() < end;)
			;
	}
}

WHOLE void often(void)
{
	for (long i = 0; i < 3 * count; i++)
		target();
}

WHOLE void seldom(void)
{
	for (long i = 0; i < count; i++)
		target();
}

WHOLE void *both(void *unused)
{
	often();
	seldom();
	sink++;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	count = atol(argv[2]);
	pause_ns = strcmp(argv[1], "storm") ? atol(getenv("PAUSE_NS") ?: "300000") : 0;
	if (argc > 3) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	if (!strcmp(argv[1], "threads")) {
		for (int i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, both, NULL);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
		return 0;
	}
	if (!strcmp(argv[1], "forks") && !fork()) {
		getchar();
		both(NULL);
		return 0;
	}
	both(NULL);
	wait(NULL);
	return 0;
}
