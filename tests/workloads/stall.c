/*
 * stall KIND SECONDS: steady work, and after two thirds of it 200 ms of a change or a pause,
 * or none. Prints when those began and ended, in seconds since the epoch.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#define STALL_SECONDS 0.2

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

NOINLINE void parse(void)
{
	spin(1500000);
}

NOINLINE void render(void)
{
	spin(500000);
}

NOINLINE void serve(double until)
{
	while (now() < until) {
		parse();
		render();
	}
}

NOINLINE void rebuild_index(double until)
{
	while (now() < until)
		spin(200000);
}

NOINLINE void wait_for_backend(void)
{
	usleep(STALL_SECONDS * 1e6);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double seconds = atof(argv[argc - 1]), end = now() + seconds;

	serve(end - seconds / 3);

	double start = now();

	if (!strcmp(argv[1], "change"))
		rebuild_index(start + STALL_SECONDS);
	if (!strcmp(argv[1], "pause"))
		wait_for_backend();
	printf("%.6f %.6f\n", start, now());
	serve(end);
	return 0;
}
