/* Usage: contained MILLISECONDS [jit]. Burns that much CPU time, in NAME() or in generated code. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME spin
#endif

#define MILLISECOND (CLOCKS_PER_SEC / 1000)
/* A guest's thread is also charged while its emulated CPU stands still, and no timer fires. */
#define LONGEST_STEP (10 * MILLISECOND)

typedef void spin_function(long turns);

static __attribute__((noinline)) void NAME(long turns)
{
	for (volatile long turn = 0; turn < turns; turn++)
		;
}

static spin_function *generate(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (page == MAP_FAILED || !map)
		abort();
	memcpy(page, code, sizeof(code));
	fprintf(map, "%lx %zx generated_inside\n", (unsigned long)page, sizeof(code));
	fclose(map);
	return page;
}

int main(int argc, char **argv)
{
	spin_function *work = argc > 2 ? generate() : NAME;

	for (clock_t left = atol(argv[1]) * MILLISECOND, last = clock(), now; left > 0;
	     last = now) {
		work(200000);
		now = clock();
		left -= MIN(now - last, LONGEST_STEP);
	}
	return 0;
}
