/*
 * Runs a loop from a mapping that is no ELF file of its own.
 * "anonymous", "memfd" and "zero" generate the code, as a JIT does. Any other word is a file to
 * keep it in, as .NET and wasmtime keep precompiled code. A further word writes a perf map with
 * that name.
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
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;

	if (!strcmp(kind, "anonymous"))
		return memcpy(mmap(NULL, PAGE, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), loop,
			      PAGE);
	if (!strcmp(kind, "zero"))
		return memcpy(mmap(NULL, PAGE, all, MAP_PRIVATE, open("/dev/zero", O_RDWR), 0),
			      loop, PAGE);

	int is_memfd = !strcmp(kind, "memfd");
	int fd = is_memfd ? memfd_create("code", 0) : open(kind, O_RDWR | O_CREAT, 0644);

	if (lseek(fd, 0, SEEK_END) <= PAGE && pwrite(fd, loop, PAGE, PAGE) != PAGE)
		exit(1);
	return mmap(NULL, PAGE, PROT_READ | PROT_EXEC, is_memfd ? MAP_SHARED : MAP_PRIVATE, fd,
		    PAGE);
}

static void list(const void *code, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		exit(1);
	fprintf(map, "%lx %x %s\n", (unsigned long)code, PAGE, name);
	fclose(map);
}

int main(int argc, char **argv)
{
	void *code = generate(argv[1]);

	if (argc == 3)
		list(code, argv[2]);
	while (clock() < CLOCKS_PER_SEC / 3)
		((void (*)(long))code)(10000000);
	return 0;
}
