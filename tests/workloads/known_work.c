/* Runs 60, 30 and 10% of COUNT arm64 instructions in three functions. */
#include <stdlib.h>

#define SHARE(name, percent)                                                            \
	__attribute__((noinline)) void name(long count)                                 \
	{                                                                               \
		long rounds = count / 100 * (percent) / 2;                              \
		__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc"); \
	}

/* While the recorder builds its tables on the same CPU, the emulated PMU is far from exact. */
SHARE(warm_up, 100)
SHARE(sixty, 60)
SHARE(thirty, 30)
SHARE(ten, 10)

int main(int argc, char **argv)
{
	long count = atol(argv[argc - 1]);

	warm_up(count);
	sixty(count);
	thirty(count);
	ten(count);
	return 0;
}
