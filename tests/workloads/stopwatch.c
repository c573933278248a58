/*
 * stopwatch STEP...: takes each step, and then prints when each began and ended by the wall clock.
 * A step is a function's name and milliseconds, such as first:100. Two burn CPU time, two sleep.
 * Built with -DDEPTH=N, it takes them N calls deep.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

#define STEP(name, action)                       \
	__attribute__((noipa)) void name(int ms) \
	{                                        \
		action;                          \
		KEEP_FRAME();                    \
	}

STEP(first, spin_until(thread_seconds() + ms / 1e3))
STEP(second, spin_until(thread_seconds() + ms / 1e3))
STEP(nap, usleep(ms * 1000))
STEP(doze, usleep(ms * 1000))

#ifndef DEPTH
#define DEPTH 0
#endif

__attribute__((noipa)) static void descend(int depth, void (*step)(int), int ms)
{
	if (depth)
		descend(depth - 1, step, ms);
	else
		step(ms);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double times[argc];

	times[0] = wall_seconds();
	for (int i = 1; i < argc; i++) {
		int ms = atoi(strchr(argv[i], ':') + 1);
		void (*step)(int) = *argv[i] == 'f' ? first :
				    *argv[i] == 's' ? second :
				    *argv[i] == 'n' ? nap :
						      doze;

		if (DEPTH)
			descend(DEPTH, step, ms);
		else
			step(ms);
		times[i] = wall_seconds();
	}
	for (int i = 1; i < argc; i++)
		printf("%.*s %f %f\n", (int)strcspn(argv[i], ":"), argv[i], times[i - 1], times[i]);
	return 0;
}
