/* Says that it is ready, and waits in main > outer > a signal's handler > inner. */
#include <signal.h>
#include <unistd.h>

#include "spin.h"

NOINLINE static void inner(void)
{
	if (write(STDOUT_FILENO, "\n", 1) == 1)
		pause();
	KEEP_FRAME();
}

static void handler(int number)
{
	inner();
	KEEP_FRAME();
}

NOINLINE static void outer(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

int main(void)
{
	signal(SIGUSR1, handler);
	outer();
	return 0;
}
