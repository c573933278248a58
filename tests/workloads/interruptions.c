/*
 * interruptions SECONDS: reads the clock in a loop, 20 frames deep, and prints the median gap in
 * nanoseconds among those that mean the thread was interrupted.
 */
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#include "spin.h"

#define LEAST_GAP_TICKS 2000
#define MOST_GAPS (1 << 20)

static unsigned long gaps[MOST_GAPS], gap_count;

NOINLINE void watch(unsigned long ticks)
{
	for (unsigned long last = __rdtsc(), end = last + ticks; last < end;) {
		unsigned long now = __rdtsc();

		if (now - last > LEAST_GAP_TICKS && gap_count < MOST_GAPS)
			gaps[gap_count++] = now - last;
		last = now;
	}
}

/* Frames of an everyday size. With watch(), main() and three of start-up code they make 20. */
#define LEVEL(name, callee)                       \
	NOINLINE void name(unsigned long ticks)   \
	{                                         \
		volatile char locals[48] = { 1 }; \
		callee(ticks + locals[0]);        \
		KEEP_FRAME();                     \
	}
#define FIVE_LEVELS(name, callee) \
	LEVEL(name##4, callee)    \
	LEVEL(name##3, name##4)   \
	LEVEL(name##2, name##3)   \
	LEVEL(name##1, name##2)   \
	LEVEL(name, name##1)

FIVE_LEVELS(inner, watch)
FIVE_LEVELS(middle, inner)
FIVE_LEVELS(outer, middle)

static int compare(const void *left, const void *right)
{
	const unsigned long *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double ticks_per_nanosecond(void)
{
	struct timespec before, after;
	unsigned long start = __rdtsc();

	clock_gettime(CLOCK_MONOTONIC, &before);
	nanosleep(&(struct timespec){ 0, 50000000 }, NULL);
	clock_gettime(CLOCK_MONOTONIC, &after);
	return (__rdtsc() - start) /
	       ((after.tv_sec - before.tv_sec) * 1e9 + (after.tv_nsec - before.tv_nsec));
}

int main(int argc, char **argv)
{
	double rate = ticks_per_nanosecond();

	outer((argc > 1 ? strtod(argv[1], NULL) : 1) * 1e9 * rate);
	qsort(gaps, gap_count, sizeof(*gaps), compare);

	size_t middle = gap_count / 2;

	printf("%.0f\n", gaps[middle] / rate);
	return 0;
}
