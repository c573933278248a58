/* A library that needs no relocation. NAME(x) makes its functions' names its own. */
#ifndef NAME
#define NAME(x) x
#define FRAME_BYTES 1
#endif

#define KEEP __attribute__((noinline, used))

static inline __attribute__((always_inline)) void NAME(inlined)(long turns)
{
	for (volatile long left = turns; left; left--)
		;
}

static KEEP void NAME(leaf)(long turns)
{
	NAME(inlined)(turns);
}

KEEP void NAME(entry)(long turns)
{
	volatile char frame[FRAME_BYTES];

	NAME(leaf)(turns);
	frame[0] = 0;
}
