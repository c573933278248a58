/* Spends 60, 30 and 10% of SECONDS of CPU time in three functions, and prints the time used. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

NOINLINE void burn(double seconds)
{
	spin_until(thread_seconds() + seconds);
}

#define SHARE(name, share)                 \
	NOINLINE void name(double seconds) \
	{                                  \
		burn(seconds *(share));    \
		KEEP_FRAME();              \
	}

SHARE(sixty, 0.6)
SHARE(thirty, 0.3)
SHARE(ten, 0.1)

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	sixty(seconds);
	thirty(seconds);
	ten(seconds);
	printf("%f\n", thread_seconds());
	return 0;
}
