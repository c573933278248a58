/*
 * Maps many pieces, and has the BPF object in argv[1] look up the first and last byte of each page.
 * Prints what it found, a blank line, and /proc/self/maps.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "bpf/scratch.h"

#define PAGES 3000
#define PAGE 4096L

static struct bpf_object *object;

static void look_up(__u64 address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	struct vma_cursor found = {};

	if (bpf_prog_test_run_opts(bpf_program__fd(bpf_object__next_program(object, NULL)), &run) ||
	    bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(int){ 0 },
				&found))
		perror("look up");
	printf("%llx %x %llx %llx %llx\n", address, run.retval, found.start, found.end,
	       found.flags);
}

int main(int argc, char **argv)
{
	struct bpf_map *map;

	if (argc != 2 || !(object = bpf_object__open(argv[1])))
		return 1;
	bpf_object__for_each_map(map, object)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));
	if (bpf_object__load(object))
		return 1;

	FILE *maps = fopen("/proc/self/maps", "r");
	char *area = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long page = 0; page + 5 < PAGES; page += 5) {
		mprotect(area + (page + 1) * PAGE, PAGE, PROT_READ | PROT_EXEC);
		munmap(area + (page + 3) * PAGE, PAGE);
	}
	look_up(0);
	look_up((__u64)main);
	look_up((__u64)printf);
	for (long page = 0; page < PAGES; page++) {
		look_up((__u64)area + page * PAGE);
		look_up((__u64)area + (page + 1) * PAGE - 1);
	}
	putchar('\n');
	for (int c; (c = getc(maps)) != EOF;)
		putchar(c);
	return 0;
}
