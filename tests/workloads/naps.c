/*
 * naps WORK NAP COUNT: once it has read a line, works and sleeps in turns for so many microseconds.
 * Then it prints the CPU seconds that this took, and waits for another line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

NOINLINE void take_naps(double work_seconds, long nap, long count)
{
	while (count--) {
		for (double end = wall_seconds() + work_seconds; wall_seconds() < end;)
			spin(100);
		/* Of that length on average, or the turns could fall in step with the timer. */
		if (nap)
			usleep(nap / 2 + random() % (nap + 1));
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	prctl(PR_SET_TIMERSLACK, 1);
	getchar();

	double start = thread_seconds();

	take_naps(strtod(argv[1], NULL) / 1e6, strtol(argv[2], NULL, 10),
		  strtol(argv[3], NULL, 10));
	printf("%f\n", thread_seconds() - start);
	fflush(stdout);
	getchar();
	return 0;
}
