/* ping_pong COUNT: once it has read a line, two threads take turns. Prints seconds per switch. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static void *answer(void *unused)
{
	char ball;

	while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	struct timespec start, end;
	pthread_t partner;
	char ball = 0;

	if (pipe(there) || pipe(back) || pthread_create(&partner, NULL, answer, NULL))
		return 1;
	getchar();
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < count; i++) {
		if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
			return 1;
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%g\n",
	       (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / (2 * count));
	return 0;
}
