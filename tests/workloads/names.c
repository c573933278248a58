/* Burns argv[1] milliseconds in SPIN, through two inlined calls. Also works as a library. */
#include <stdlib.h>
#include <time.h>

#ifndef SPIN
#define SPIN spin
#endif

#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))

volatile unsigned long sink;

static inline __attribute__((always_inline)) void inner(unsigned long value)
{
	sink = sink * 31 + value; /* line: inner */
}

static inline __attribute__((always_inline)) void outer(unsigned long value)
{
	inner(value); /* line: outer */
	sink += 3;
}

static __attribute__((noinline)) void SPIN(long rounds)
{
	for (long i = 0; i < rounds; i++)
		outer(i); /* line: spin */
}

__attribute__((noinline)) void burn(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		SPIN(500000 + (milliseconds & 1));
}

#ifdef WITH_UNUSED
/* Once the linker has dropped it, its debug information lies over the real code's. */
void unused(void)
{
	TIMES_1024(outer(1);)
}
#endif

int main(int argc, char **argv)
{
	burn(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}
