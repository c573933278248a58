/* A handler spins on a stack of its own, and the stack that it interrupted passes a library. */
#include <signal.h>
#include <unistd.h>

#include "spin.h"

void through_library(void (*callback)(void));

#ifdef LIBRARY
void through_library(void (*callback)(void))
{
	callback();
	KEEP_FRAME();
}
#else
static char second_stack[64 << 10];

NOINLINE void handler(int number)
{
	spin_until(0.02);
	_exit(number != SIGTRAP);
}

NOINLINE void trap(void)
{
	__asm__ volatile("int3");
}

int main(void)
{
	sigaltstack(&(stack_t){ .ss_sp = second_stack, .ss_size = sizeof(second_stack) }, NULL);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	through_library(trap);
	return 1;
}
#endif
