/*
 * Copies its code to other memory and puts that at the same address, as large-page helpers do.
 * "KIND PART": the memory is "anonymous", "shared" or "huge", and it takes the place of the "hot"
 * pages, one at a time, or of "all" the code. Without PART nothing moves. It can be a library too.
 */
#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#ifndef PAGE
#define PAGE 4096UL
#endif
#define HOT __attribute__((section("hot_text"), noinline, used, aligned(PAGE)))

extern char __start_hot_text[], __stop_hot_text[];

static HOT void hot_leaf(void)
{
	for (volatile long left = 1000000; left; left--)
		;
}

static HOT void hot_middle(void)
{
	volatile char frame[300];

	hot_leaf();
	frame[0] = 0;
}

/* So that the pages before it have code on both sides. */
static __attribute__((section("later_text"), noinline, used, aligned(PAGE))) void driver(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		hot_middle();
}

static void move(char *start, size_t filled, int sharing)
{
	size_t size = (filled + PAGE - 1) & -PAGE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, start, filled);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
		exit(1);
}

static int move_all(struct dl_phdr_info *file, size_t unused, void *sharing)
{
	for (int i = 0; i < file->dlpi_phnum; i++) {
		size_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;
		size_t end = start + file->dlpi_phdr[i].p_memsz;

		if (file->dlpi_phdr[i].p_type == PT_LOAD && start <= (size_t)driver &&
		    (size_t)driver < end)
			move((char *)(start & -PAGE), end - (start & -PAGE), *(int *)sharing);
	}
	return 0;
}

int main(int argc, char **argv)
{
	int sharing = strcmp(argv[1], "shared") ? MAP_PRIVATE : MAP_SHARED;

	if (!strcmp(argv[1], "huge"))
		sharing |= MAP_HUGETLB;
	if (argc > 2 && !strcmp(argv[2], "all"))
		dl_iterate_phdr(move_all, &sharing);
	else if (argc > 2)
		for (char *page = __start_hot_text; page < __stop_hot_text; page += PAGE)
			move(page, MIN(PAGE, (size_t)(__stop_hot_text - page)), sharing);
	driver();
	return 0;
}
