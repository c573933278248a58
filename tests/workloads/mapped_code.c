/*
 * Runs a loop from a mapping that is no ELF file of its own.
 * "archive FILE OFFSET" maps a page of FILE, as a library stored in a zip is mapped.
 * "memfd" and "anonymous" generate the code, as a JIT does; a further "listed" writes a perf map.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[PAGE] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					  0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static void *generate(const char *kind)
{
	if (!strcmp(kind, "anonymous"))
		return memcpy(mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			      loop, PAGE);

	int fd = memfd_create("code", 0);

	if (write(fd, loop, PAGE) != PAGE)
		exit(1);
	return mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
}

static void list(const void *code)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		exit(1);
	fprintf(map, "%lx %x generated_loop\n", (unsigned long)code, PAGE);
	fclose(map);
}

int main(int argc, char **argv)
{
	void *code = argc == 4 ? mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				      open(argv[2], O_RDONLY), strtol(argv[3], NULL, 10)) :
				 generate(argv[1]);

	if (argc == 3)
		list(code);
	while (clock() < CLOCKS_PER_SEC / 3)
		((void (*)(long))code)(10000000);
	return 0;
}
