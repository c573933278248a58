/* Burning a known amount of CPU time. */
#pragma once

#include <time.h>

#define NOINLINE __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")

static inline double thread_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("");
}

/* Until the thread has used @seconds in all. */
static inline __attribute__((always_inline)) void spin_until(double seconds)
{
	while (thread_seconds() < seconds)
		spin(1000000);
}
