/* Spins for a moment beneath a frame of a megabyte: on the main thread, or with an argument on
 * another. */
#include <pthread.h>
#include <string.h>

#include "spin.h"

NOINLINE void leaf(void)
{
	spin_until(0.02);
}

NOINLINE void huge(void)
{
	char buffer[1 << 20];

	memset(buffer, 1, 4096);
	__asm__ volatile("" : : "r"(buffer) : "memory");
	leaf();
	KEEP_FRAME();
}

NOINLINE void *outer(void *argument)
{
	huge();
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1)
		return pthread_create(&thread, NULL, outer, argv) || pthread_join(thread, NULL);
	return !outer(argv);
}
