/* fibers KIND: runs body() and leaf() on a stack that is set up as that kind of library does. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

#define STACK_BYTES (64 << 10)

/* Boost.Context's. */
void *make_fcontext(void *top, size_t size, void (*entry)(void));
void jump_fcontext(void *to, void *argument);

NOINLINE void leaf(void)
{
	spin(1000000);
}

NOINLINE void body(void)
{
	while (thread_seconds() < 0.1)
		leaf();
	_exit(0);
}

#ifdef __aarch64__
static void start_with(char *top, unsigned long return_address)
{
	__asm__ volatile("mov sp, %0; mov x30, %1; b body" : : "r"(top), "r"(return_address));
}

#define HIDE_ZEROS                                                            \
	"str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16\n" \
	"stp xzr, xzr, [sp, -16]!; bl body\n"
#else
static void start_with(char *top, unsigned long return_address)
{
	__asm__ volatile("mov %0, %%rsp; push %1; jmp body" : : "r"(top), "r"(return_address));
}

#define HIDE_ZEROS "push $0; .cfi_adjust_cfa_offset 8; push $0; push $0; call body\n"
#endif

/* No fiber: its CFI hides two zeros that it pushes, which look like a fiber's return address. */
void *miscounted(void *unused);
__asm__(".pushsection .text; .type miscounted, @function; miscounted: .cfi_startproc\n" HIDE_ZEROS
	".cfi_endproc; .size miscounted, . - miscounted; .popsection");

int main(int argc, char **argv)
{
	char *stack = malloc(STACK_BYTES), *top = stack + STACK_BYTES;
	const char *kind = argv[argc - 1];
	ucontext_t context;
	pthread_t thread;

	if (!strcmp(kind, "ucontext")) {
		getcontext(&context);
		context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
		makecontext(&context, body, 0);
		setcontext(&context);
	} else if (!strcmp(kind, "boost")) {
		jump_fcontext(make_fcontext(top, STACK_BYTES, body), NULL);
	} else if (!strcmp(kind, "miscounted")) {
		pthread_create(&thread, NULL, miscounted, NULL);
		pthread_join(thread, NULL);
	} else {
		start_with(top,
			   strcmp(kind, "abort") ? strtoul(kind, NULL, 0) : (unsigned long)abort);
	}
	return 1;
}
