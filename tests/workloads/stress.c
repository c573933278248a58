/* stress forks|threads|mappings|plugins COUNT [LIBRARY LIBRARY]: prints how many came to a good
 * end. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static pthread_barrier_t all_alive;

static long forks(long count)
{
	long good = 0;

	while (count--) {
		int status = 1;

		if (!fork())
			_exit(0);
		good += wait(&status) > 0 && !status;
	}
	return good;
}

NOINLINE void *thread_work(void *unused)
{
	pthread_barrier_wait(&all_alive);
	spin_until(thread_seconds() + 0.0003);
	return unused;
}

static long threads(long count)
{
	pthread_t *ids = calloc(count, sizeof(*ids));
	pthread_attr_t small_stack;
	long good = 0;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 64 << 10);
	pthread_barrier_init(&all_alive, NULL, count);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&ids[i], &small_stack, thread_work, NULL))
			abort();
	}
	for (long i = 0; i < count; i++)
		good += !pthread_join(ids[i], NULL);
	free(ids);
	return good;
}

/* Then it works when told to. */
NOINLINE long mappings(long count)
{
	long good = 0;

	/* Neighbours with the same rights would merge. */
	while (count--)
		good += mmap(NULL, 4096, count % 2 ? PROT_READ : PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
	dprintf(1, "ready\n");
	getchar();
	spin_until(thread_seconds() + 0.3);
	return good;
}

#define CALLER(name)                                       \
	NOINLINE int call_##name(const char *path)         \
	{                                                  \
		void *library = dlopen(path, RTLD_NOW);    \
		((void (*)(void))dlsym(library, #name))(); \
		return !dlclose(library);                  \
	}

CALLER(ping)
CALLER(pong)

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	long count = strtol(argv[2], NULL, 10), good = 0;

	if (!strcmp(argv[1], "forks"))
		good = forks(count);
	if (!strcmp(argv[1], "threads"))
		good = threads(count);
	if (!strcmp(argv[1], "mappings"))
		good = mappings(count);
	while (argc > 4 && count--)
		good += call_ping(argv[3]) && call_pong(argv[4]);
	printf("%ld\n", good);
	return 0;
}
