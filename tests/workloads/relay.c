/* relay SECONDS [CMD...]: spins in a function called NAME, then becomes CMD. */
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

#ifndef NAME
#define NAME relay_work
#endif

NOINLINE void NAME(double seconds)
{
	spin_until(thread_seconds() + seconds);
}

int main(int argc, char **argv)
{
	NAME(strtod(argv[1], NULL));
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
