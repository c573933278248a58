/* Waits for good on a stack that lies in the file argv[1], below pages that were never read. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FILE_BYTES (1 << 20)

static void wait_for_good(void)
{
	puts("waiting");
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	int fd = open(argv[argc - 1], O_RDONLY);
	void *stack = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	ucontext_t context;

	if (stack == MAP_FAILED || getcontext(&context))
		return 1;
	context.uc_stack = (stack_t){ stack, 0, FILE_BYTES / 2 };
	makecontext(&context, wait_for_good, 0);
	return setcontext(&context);
}
