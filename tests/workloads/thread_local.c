/*
 * thread_local [LIBRARY]: gives the variable of thread_local_library.c another value in a second
 * thread, prints that thread's id, and waits.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((weak)) void set_current(long value);

static void (*set)(long value);

static void *run(void *unused)
{
	set(222);
	printf("%d\n", gettid());
	fflush(stdout);
	pause();
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t thread;

	set = set_current;
	if (count > 1)
		set = dlsym(dlopen(arguments[1], RTLD_NOW), "set_current");
	set(111);
	pthread_create(&thread, NULL, run, NULL);
	return pthread_join(thread, NULL);
}
