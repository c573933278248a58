/*
 * Stops the first thread of a command again and again, walks its stack with the step function, and
 * holds the result against libdw's unwinder. Prints a line for each that is not right, and totals.
 *
 * step_check step COUNT CMD...    at every instruction; also against the calls that it saw made
 * step_check sample COUNT CMD...  after each short run
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "base/containers.h"
#include "base/interner.h"
#include "bpf/arch/unwind.h"
#include "unwind/table.h"

#define MAX_DEPTH 2048

struct mapping {
	uint64_t start, end, offset;
	char *path;
	struct unwind_table table;
};

struct watched_call {
	uint64_t slot;
	uint64_t address;
};

struct tracee {
	pid_t pid;
	struct user_regs_struct registers;
	struct mapping *mappings;
	bool is_watched;
	struct watched_call *calls;
	Dwfl *libdw;
	struct interner seen;
	size_t right, cut, wrong, libdw_agrees, libdw_differs;
};

static bool read_word(void *memory, __u64 address, __u64 *value)
{
	const struct tracee *tracee = memory;

	errno = 0;
	*value = ptrace(PTRACE_PEEKDATA, tracee->pid, address, NULL);
	return !errno;
}

static uint64_t word_at(struct tracee *tracee, uint64_t address)
{
	__u64 value;

	return read_word(tracee, address, &value) ? value : 0;
}

static void build_table(struct tracee *tracee, struct mapping *mapping)
{
	AUTO_CLOSE int fd = open(mapping->path, O_RDONLY);
	Elf *elf;

	if (!strcmp(mapping->path, "[vdso]")) {
		fd = memfd_create("vdso", 0);
		for (uint64_t address = mapping->start; address < mapping->end; address += 8)
			if (write(fd, &(uint64_t){ word_at(tracee, address) }, 8) != 8)
				err(1, "cannot copy the vDSO");
	}
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf)
		unwind_table_build(elf, &mapping->table);
	elf_end(elf);
}

static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **data,
			      UNUSED const char *name, UNUSED Dwarf_Addr base,
			      UNUSED const char *path, UNUSED const char *link,
			      UNUSED GElf_Word checksum, UNUSED char **found)
{
	return -1;
}

static void attach_libdw(struct tracee *tracee)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, find_no_debug_file };

	dwfl_end(tracee->libdw);
	tracee->libdw = dwfl_begin(&callbacks);
	if (dwfl_linux_proc_report(tracee->libdw, tracee->pid) ||
	    dwfl_report_end(tracee->libdw, NULL, NULL) ||
	    dwfl_linux_proc_attach(tracee->libdw, tracee->pid, true))
		errx(1, "libdw cannot attach: %s", dwfl_errmsg(-1));
}

static struct mapping *find_mapping(struct tracee *tracee, uint64_t address)
{
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *line = NULL;
	AUTO_FCLOSE FILE *maps = NULL;
	size_t capacity = 0;

	array_for_each(mapping, tracee->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	name = xasprintf("/proc/%d/maps", tracee->pid);
	maps = fopen(name, "r");
	while (maps && getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { 0 };
		char *rest;

		mapping.start = strtoull(line, &rest, 16);
		mapping.end = strtoull(rest + 1, &rest, 16);
		if (rest[3] != 'x' || address < mapping.start || address >= mapping.end)
			continue;
		mapping.offset = strtoull(rest + 6, &rest, 16);
		rest += strcspn(rest, "/[");
		mapping.path = xstrndup(rest, strcspn(rest, "\n"));
		build_table(tracee, &mapping);
		arrput(tracee->mappings, mapping);
		attach_libdw(tracee);
		return &arrlast(tracee->mappings);
	}
	return NULL;
}

/* Stores the addresses of the callers, innermost first. */
static enum walk_ending walk(struct tracee *tracee, uint64_t **callers)
{
	const struct user_regs_struct *r = &tracee->registers;
	struct unwind_state state = {
		.ip = r->rip,
		.registers = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
			       r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
		.known = UINT16_MAX,
	};

	while (arrlen(*callers) < MAX_DEPTH) {
		uint64_t address = unwind_address(&state);
		const struct mapping *mapping = find_mapping(tracee, address);
		struct unwind_rule rule;
		enum walk_ending ending;

		if (!mapping) {
			(void)arrpop(*callers);
			return unwind_stray_ending(&state);
		}
		rule = unwind_table_find(&mapping->table,
					 address - mapping->start + mapping->offset);
		ending = unwind_step(&state, &rule, read_word, tracee);
		if (ending != WALK_GOES_ON)
			return ending;
		arrput(*callers, state.ip);
	}
	return WALK_TOO_DEEP;
}

static int add_libdw_frame(Dwfl_Frame *frame, void *argument)
{
	uint64_t **frames = argument;
	Dwarf_Addr address;

	if (arrlen(*frames) > MAX_DEPTH || !dwfl_frame_pc(frame, &address, NULL))
		return DWARF_CB_ABORT;
	arrput(*frames, address);
	return DWARF_CB_OK;
}

/* Without call frame information libdw guesses. */
static bool libdw_knows(struct tracee *tracee, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(tracee->libdw, address);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module, &bias);

	return cfi && !dwarf_cfi_addrframe(cfi, address - bias, &frame);
}

static bool libdw_differs(struct tracee *tracee, const uint64_t *callers)
{
	AUTO_ARRFREE uint64_t *frames = NULL;
	size_t same = 0;

	dwfl_getthread_frames(tracee->libdw, tracee->pid, add_libdw_frame, &frames);
	for (; same + 1 < arrlenu(frames) && libdw_knows(tracee, frames[same] - (same > 0));
	     same++) {
		/* It believes wrong information too, and then leaves the code. */
		if (!find_mapping(tracee, frames[same + 1]))
			break;
		if (same == arrlenu(callers) || callers[same] != frames[same + 1]) {
			tracee->libdw_differs++;
			return true;
		}
	}
	tracee->libdw_agrees += same == arrlenu(callers);
	return false;
}

static void print_place(struct tracee *tracee, uint64_t address)
{
	const struct mapping *mapping = find_mapping(tracee, address);

	if (mapping)
		printf(" %s+%#" PRIx64, mapping->path, address - mapping->start + mapping->offset);
}

static void report(struct tracee *tracee, const char *verdict, const uint64_t *callers)
{
	printf("%s", verdict);
	print_place(tracee, tracee->registers.rip);
	array_for_each(caller, callers)
		print_place(tracee, *caller);
	putchar('\n');
}

static void check(struct tracee *tracee)
{
	AUTO_ARRFREE uint64_t *callers = NULL;
	bool is_whole = walk(tracee, &callers) == WALK_WHOLE;
	size_t depth = arrlenu(tracee->calls), same = 0;

	while (same < MIN(depth, arrlenu(callers)) &&
	       callers[same] == tracee->calls[depth - 1 - same].address)
		same++;
	if (tracee->is_watched && (same < arrlenu(callers) || (is_whole && same < depth))) {
		tracee->wrong++;
		report(tracee, "wrong", callers);
	} else if (!is_whole) {
		tracee->cut++;
		report(tracee, "cut", callers);
	} else {
		tracee->right++;
		if (libdw_differs(tracee, callers))
			report(tracee, "libdw", callers);
	}
}

static void watch_call(struct tracee *tracee, uint64_t slot, uint64_t address)
{
	arrput(tracee->calls, ((struct watched_call){ slot, address }));
}

static bool is_near(uint64_t address, uint64_t instruction)
{
	return address - instruction <= LONGEST_INSTRUCTION;
}

/* A call is over when control is back at its address, or has left for a frame above it. */
static void watch_step(struct tracee *tracee, const struct user_regs_struct *before, int signal)
{
	uint64_t sp = tracee->registers.rsp, ip = tracee->registers.rip;

	if (signal) {
		watch_call(tracee, before->rsp - 8, before->rip);
		watch_call(tracee, sp, word_at(tracee, sp));
	} else if (sp == before->rsp - 8 && is_near(word_at(tracee, sp) - 1, before->rip) &&
		   word_at(tracee, sp) != ip) {
		watch_call(tracee, sp, word_at(tracee, sp));
	} else if (!is_near(ip, before->rip) ||
		   (tracee->calls && ip == arrlast(tracee->calls).address)) {
		while (arrlen(tracee->calls) && arrlast(tracee->calls).slot < sp &&
		       (arrlast(tracee->calls).address == ip ||
			sp - arrlast(tracee->calls).slot > 8)) {
			if (arrpop(tracee->calls).address == ip)
				break;
		}
	}
}

/* Returns the signal to deliver next, or -1 at the end. */
static int wait_for_stop(struct tracee *tracee)
{
	int status;

	if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return -1;
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->registers);
	return WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
}

static void check_steps(struct tracee *tracee, long count)
{
	int signal = wait_for_stop(tracee);
	uint64_t first_sp = tracee->registers.rsp;

	while (signal >= 0 && count--) {
		const struct user_regs_struct before = tracee->registers;
		/* The same code under another caller is another case. */
		uint64_t key[] = { before.rip, arrlenu(tracee->calls) };
		int delivered = signal == SIGCHLD ? 0 : signal;
		uint32_t known = tracee->seen.count;

		if (interner_add(&tracee->seen, key, sizeof(key)) == known)
			check(tracee);
		ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, (long)delivered);
		signal = wait_for_stop(tracee);
		watch_step(tracee, &before, delivered);
		/* musl's loader does not return, but starts the program on an empty stack. */
		if (tracee->registers.rsp == first_sp &&
		    !is_near(tracee->registers.rip, before.rip))
			arrclear(tracee->calls);
	}
}

static void check_samples(struct tracee *tracee, long count)
{
	for (int signal; (signal = wait_for_stop(tracee)) >= 0 && count--;) {
		check(tracee);
		ptrace(PTRACE_CONT, tracee->pid, NULL, (long)signal);
		usleep(20);
		if (!signal)
			kill(tracee->pid, SIGTRAP);
	}
}

int main(int argc, char **argv)
{
	struct tracee tracee = { 0 };
	cpu_set_t one_cpu = { 0 };

	if (argc < 4)
		errx(2, "usage: step_check step|sample COUNT CMD...");
	tracee.is_watched = !strcmp(argv[1], "step");
	/* A step then needs no wake-up across CPUs. */
	CPU_SET(sched_getcpu(), &one_cpu);
	sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
	elf_version(EV_CURRENT);
	tracee.pid = fork();
	if (!tracee.pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[3], argv + 3);
		err(127, "cannot run %s", argv[3]);
	}
	(tracee.is_watched ? check_steps : check_samples)(&tracee, strtol(argv[2], NULL, 10));
	if (!waitpid(tracee.pid, NULL, WNOHANG))
		kill(tracee.pid, SIGKILL);
	printf("right=%zu cut=%zu wrong=%zu libdw_agrees=%zu libdw_differs=%zu\n", tracee.right,
	       tracee.cut, tracee.wrong, tracee.libdw_agrees, tracee.libdw_differs);
	return 0;
}
