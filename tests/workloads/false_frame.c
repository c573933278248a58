/* Spins with the frame pointer aimed at a frame whose return address lies in data. */
#include "spin.h"

long not_code[2];

int main(void)
{
	volatile long frame[2] = { 0, (long)&not_code[1] };

	while (thread_seconds() < 0.3) {
		long rounds = 10000000;

		__asm__ volatile("xchg %%rbp, %%rdx; 1: dec %0; jnz 1b; xchg %%rbp, %%rdx"
				 : "+c"(rounds)
				 : "d"(frame)
				 : "memory");
	}
	return 0;
}
