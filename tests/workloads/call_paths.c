/*
 * call_paths DEPTH SECONDS [LEAVES]: goes round 2^DEPTH call paths for SECONDS of CPU time, or for
 * LEAVES paths if that is more. A path spells its number in calls to left() and right().
 */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

NOINLINE void leaf(void)
{
	spin(50000);
}

void left(unsigned int path, int depth);
void right(unsigned int path, int depth);

static inline __attribute__((always_inline)) void descend(unsigned int path, int depth)
{
	if (!depth)
		leaf();
	else
		(path & 1 ? right : left)(path >> 1, depth - 1);
}

NOINLINE void left(unsigned int path, int depth)
{
	descend(path, depth);
	__asm__ volatile("nop");
}

NOINLINE void right(unsigned int path, int depth)
{
	descend(path, depth);
	__asm__ volatile("nop; nop");
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	int depth = strtol(argv[1], NULL, 10);
	double seconds = strtod(argv[2], NULL);
	long leaves = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	for (unsigned int path = 0; path < leaves || path % 64 || thread_seconds() < seconds;
	     path++)
		descend(path, depth);
	printf("%f\n", thread_seconds());
	return 0;
}
