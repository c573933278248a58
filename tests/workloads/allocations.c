/*
 * Prints the CPU seconds of one kind of work. `heap` replaces blocks at random in a heap that
 * grows to about 250 MB, `faults` maps, touches and unmaps, and `calls` makes empty system calls.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define BLOCKS (1 << 20)
#define BUFFER_BYTES (16 << 20)

static void churn_heap(void)
{
	static char *blocks[BLOCKS];
	uint64_t random = 1;

	for (long i = 0; i < 8 * BLOCKS; i++) {
		random = random * 6364136223846793005 + 1442695040888963407;

		char **block = &blocks[(random >> 32) % (i / 8 + 1)];
		size_t size = 16 + (random >> 20) % 480;

		free(*block);
		*block = memset(malloc(size), 1, size);
	}
}

static void take_faults(void)
{
	for (int i = 0; i < 64; i++) {
		volatile char *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise((void *)buffer, BUFFER_BYTES, MADV_NOHUGEPAGE);
		for (size_t offset = 0; offset < BUFFER_BYTES; offset += getpagesize())
			buffer[offset] = 1;
		munmap((void *)buffer, BUFFER_BYTES);
	}
}

int main(int argc, char **argv)
{
	clock_t start = clock();

	if (!strcmp(argv[1], "heap"))
		churn_heap();
	if (!strcmp(argv[1], "faults"))
		take_faults();
	for (int i = 0; i < 5000000 && !strcmp(argv[1], "calls"); i++)
		getppid();
	printf("seconds %f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
