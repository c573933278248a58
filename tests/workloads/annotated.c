/* Three lines of one function that take a known share each: its own, an inlined call, a call. */
#include <stdlib.h>
#include <time.h>

/* Two instructions, so that a turn costs the same wherever it stands. */
#define SPIN(turns) __asm__ volatile(".p2align 6; 1: dec %0; jnz 1b" : "=r"(left) : "0"(turns))
#define UNIT 100000L

static inline __attribute__((always_inline)) void inlined(void)
{
	long left;

	SPIN(3 * UNIT); /* in inlined */
}

static __attribute__((noinline)) void callee(void)
{
	long left;

	SPIN(2 * UNIT);
}

static __attribute__((noinline)) void work(void)
{
	long left;

	callee();	/* calls callee */
	SPIN(5 * UNIT); /* its own */
	inlined();	/* calls inlined */
}

int main(int argc, char **argv)
{
	while (argc < 2 || clock() < atof(argv[1]) * CLOCKS_PER_SEC)
		work();
	return 0;
}
