/* "FILE START ENTRY…" maps FILE from each START on, and calls the function ENTRY bytes into it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline, used)) void driver(void (*entry)(long))
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		entry(1000000);
}

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);

	for (int i = 2; i + 1 < argc; i += 2) {
		off_t start = strtol(argv[i], NULL, 10);
		char *library = mmap(NULL, lseek(fd, 0, SEEK_END) - start, PROT_READ | PROT_EXEC,
				     MAP_PRIVATE, fd, start);

		if (library == MAP_FAILED)
			return 1;
		driver((void (*)(long))(library + strtol(argv[i + 1], NULL, 10)));
	}
	return 0;
}
