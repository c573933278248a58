/*
 * places MILLISECONDS PLACE...: spends that much CPU time in each of the places that are hard to
 * unwind. With 0 it passes through each once, briefly. Build it with -fno-optimize-sibling-calls.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile long turns = 2, varying_size = 100, sink;

FRAME void spin(void)
{
	for (long i = 0; i < 50 * turns; i++)
		sink++;
}

FRAME void in_alloca(void)
{
	ESCAPE(alloca(varying_size));
	spin();
}

/* Together with alloca(), this makes gcc keep the CFA in memory. */
FRAME void in_realigned(void)
{
	_Alignas(128) char aligned[128];

	ESCAPE(aligned);
	ESCAPE(alloca(varying_size));
	in_alloca();
}

FRAME void inner_handler(int number)
{
	spin();
}

FRAME void outer_handler(int number)
{
	raise(SIGUSR2);
}

static void raise_nested(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = outer_handler, .sa_flags = flags },
		  NULL);
	signal(SIGUSR2, inner_handler);
	raise(SIGUSR1);
}

FRAME void in_signal(void)
{
	raise_nested(0);
}

FRAME void in_signal_stack(void)
{
	static char stack[1 << 17];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	raise_nested(SA_ONSTACK);
}

FRAME void *thread_main(void *unused)
{
	spin();
	return unused;
}

FRAME void in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

FRAME void in_vfork(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

FRAME void in_vdso(void)
{
	struct timespec now;

	for (long i = 0; i < turns; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void in_kernel(void)
{
	for (long i = 0; i < turns; i++)
		syscall(SYS_getppid);
}

/* Under another name, so that it is not inlined. */
int toascii_by_plt(int) __asm__("toascii");

/* With LD_BIND_NOT set, each of these calls goes through ld.so's resolver. */
FRAME void in_plt(void)
{
	for (long i = 0; i < turns; i++)
		sink = toascii_by_plt(1);
}

#ifdef __x86_64__
/*
 * A timer hardly ever interrupts the one jump of a PLT entry, so this makes it fault. The function
 * has a page to itself, or it would bring the PLT's back in first.
 */
FRAME __attribute__((aligned(4096))) void in_plt_fault(void)
{
	for (long i = 0; i < turns; i++) {
		long entry, call = SYS_madvise;

		__asm__("lea toascii@PLT(%%rip), %0" : "=r"(entry));
		__asm__ volatile("syscall"
				 : "+a"(call)
				 : "D"(entry & -4096), "S"(4096L), "d"((long)MADV_DONTNEED)
				 : "rcx", "r11", "memory");
		sink = toascii_by_plt(1);
	}
	__asm__ volatile("jmp 1f; .skip 4096, 0xcc; 1:");
}
#endif

/* glibc's arithmetic for this is assembly whose call frame information leaves out its pushes. */
FRAME void in_printf(void)
{
	char text[512];

	for (long i = 0; i <= turns / 100; i++)
		sink = snprintf(text, sizeof(text), "%f", 1e60 * (double)varying_size);
}

FRAME int compare(const void *left, const void *right)
{
	spin();
	return 0;
}

FRAME void in_callback(void)
{
	char pair[2] = { 0 };

	qsort(pair, 2, 1, compare);
}

FRAME void from_jit(void)
{
	spin();
}

FRAME void in_jit(void)
{
#ifdef __aarch64__
	/* stp x29, x30, [sp, -64]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 64; ret */
	static const unsigned int code[] = { 0xa9bc7bfd, 0x910003fd, 0xd63f0000, 0xa8c47bfd,
					     0xd65f03c0 };
#else
	/* push rbp; mov rbp, rsp; sub rsp, 64; call rdi; leave; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\xff\xd7\xc9\xc3";
#endif
	static void (*compiled)(void (*)(void));

	if (!compiled) {
		compiled = memcpy(mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
				  code, sizeof(code));
		__builtin___clear_cache((char *)compiled, (char *)compiled + sizeof(code));
	}
	compiled(from_jit);
}

FRAME void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin();
	sink++;
}

FRAME void in_900_calls(void)
{
	recurse(900);
}

FRAME void in_3000_calls(void)
{
	recurse(3000);
}

#ifdef PLUGINS
/* The two take turns at one address, with frames of different sizes. */
FRAME void in_plugins(void)
{
	for (const char *const *path = (const char *[]){ PLUGINS, NULL }; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*run)(void (*)(void)) = dlsym(plugin, "plugin_run");

		run(spin);
		dlclose(plugin);
	}
}
#endif

#define PLACE(name)              \
	{                        \
#name, in_##name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} places[] = {
	PLACE(alloca),	  PLACE(realigned), PLACE(signal),    PLACE(signal_stack), PLACE(thread),
	PLACE(vfork),	  PLACE(vdso),	    PLACE(kernel),    PLACE(plt),	   PLACE(printf),
	PLACE(callback),  PLACE(jit),	    PLACE(900_calls), PLACE(3000_calls),
#ifdef __x86_64__
	PLACE(plt_fault),
#endif
#ifdef PLUGINS
	PLACE(plugins),
#endif
};

int main(int argc, char **argv)
{
	long ticks = atol(argv[1]) * (CLOCKS_PER_SEC / 1000);

	if (ticks)
		turns = 2000;
	for (int word = 2; word < argc; word++) {
		clock_t end = clock() + ticks;
		size_t i = 0;

		while (strcmp(places[i].name, argv[word]))
			if (++i == sizeof(places) / sizeof(*places))
				return 2;
		do
			places[i].run();
		while (clock() < end);
	}
	return 0;
}
