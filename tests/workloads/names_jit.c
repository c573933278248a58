/* Runs generated code for half a second, and names it twice in /tmp/perf-PID.map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char count_down[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *code = mmap(NULL, sizeof(count_down), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (code == MAP_FAILED || !map)
		return 1;
	memcpy(code, count_down, sizeof(count_down));
	fprintf(map, "%lx 100 earlier entry\n", (unsigned long)code);
	fprintf(map, "%lx %zx later entry\n", (unsigned long)code, sizeof(count_down));
	fclose(map);
	while (clock() < CLOCKS_PER_SEC / 2)
		((void (*)(long))code)(3000000);
	return 0;
}
