/* A thread-local variable among others, and a function that uses it. */
#include <unistd.h>

#ifndef LINKAGE
#define LINKAGE
#endif

LINKAGE __thread volatile long before = 1;
LINKAGE __thread volatile long current;
LINKAGE __thread volatile long after[3];

long get_current(void);
void set_current(long value);

long get_current(void)
{
	return current;
}

void set_current(long value)
{
	/* A runtime always calls its C library, which tells what kind that is. */
	before = after[0] = after[2] = getpid();
	current = value;
}
