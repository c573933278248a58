/* As ping_pong.c, but the threads wait on futexes. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static sem_t there, back;

static void *answer(void *unused)
{
	while (!sem_wait(&there) && !sem_post(&back))
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	struct timespec start, end;
	pthread_t partner;

	if (sem_init(&there, 0, 0) || sem_init(&back, 0, 0) ||
	    pthread_create(&partner, NULL, answer, NULL))
		return 1;
	getchar();
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < count; i++) {
		if (sem_post(&there) || sem_wait(&back))
			return 1;
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%g\n",
	       (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / (2 * count));
	return 0;
}
