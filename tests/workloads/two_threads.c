/* Two threads that spin until standard input ends. Each prints its name and id first. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

#define THREAD(name)                                       \
	NOINLINE void *name(void *unused)                  \
	{                                                  \
		pthread_setname_np(pthread_self(), #name); \
		dprintf(1, #name " %d\n", gettid());       \
		for (;;)                                   \
			spin(1000);                        \
	}

THREAD(first)
THREAD(second)

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, first, NULL);
	pthread_create(&thread, NULL, second, NULL);
	while (getchar() != EOF)
		continue;
	return 0;
}
