/* One process wakes another. Each does so from generated code at one address, under its own name.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Makes a frame and calls its argument. */
#ifdef __aarch64__
static const uint32_t call[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t call[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static int ends[2];

static void take(void)
{
	while (read(ends[0], &(char){ 0 }, 1) == 1)
		continue;
}

static void give(void)
{
	for (int i = 0; i < 20; i++) {
		usleep(20000);
		write(ends[1], "", 1);
	}
}

int main(void)
{
	char *code = mmap(NULL, sizeof(call), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(code, call, sizeof(call));
	__builtin___clear_cache(code, code + sizeof(call));
	pipe(ends);

	int takes = !fork();

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(call),
		takes ? "jit_take" : "jit_give");
	fclose(map);
	printf("%s\n", path);
	close(ends[takes]);
	((void (*)(void (*)(void)))code)(takes ? take : give);
	close(ends[!takes]);
	wait(NULL);
	return 0;
}
