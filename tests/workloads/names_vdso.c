/* Spends half a second reading CLOCK: in the vDSO, or for some clocks in the kernel. */
#include <time.h>

#ifndef CLOCK
#define CLOCK CLOCK_MONOTONIC_COARSE
#endif

int main(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 2;
	struct timespec now;

	while (clock() < end) {
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK, &now);
	}
	return 0;
}
