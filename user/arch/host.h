/*
 * What recording needs of the architecture that it runs on: unwind rules in the format of its BPF
 * program, and its system calls. A build has one, from that architecture's folder host/.
 */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"
#include "base/address_range.h"
#include "bpf/arch/unwind.h"

/* The file that rules are made for. Its addresses are link-time addresses. */
struct code_file {
	/* From @address to the end of its segment. */
	struct cursor (*bytes_at)(const struct code_file *file, uint64_t address);
	/* The rule that an earlier source gave. */
	struct unwind_rule (*find_rule)(const struct code_file *file, uint64_t address);
	void (*add_rule)(struct code_file *file, struct address_range range,
			 struct unwind_rule rule);
};

/* One row of a function's DWARF call frame information. */
struct cfi_row {
	struct address_range function, range;
	const struct cfi_frame *frame;
	/* A register's number, or UNWIND_REGISTERS. */
	int return_column;
	bool is_signal;
	/* There is time to hold the row against the function's instructions. */
	bool may_doubt;
};

enum go_role {
	GO_ORDINARY,
	/*
	 * Parks the goroutine, which may then run elsewhere, and starts the thread's stack afresh.
	 */
	GO_LEAVES_GOROUTINE,
	GO_SYSTEM_STACK,
	GO_CALLS_C,
	/* A signal handler makes it look as if the interrupted code had called it. */
	GO_INJECTED,
	/* The runtime's tracebacks end there, but the signal's frame lies above. */
	GO_SIGNAL_HANDLER,
	/* These two never reach an architecture. The first frame of a goroutine or a thread: */
	GO_OUTERMOST,
	GO_SIGNAL_RETURN,
};

/* How far the stack pointer is below where it was at the function's entry. */
struct go_stack_size {
	struct address_range range;
	int32_t bytes;
};

struct go_code {
	enum go_role role;
	bool is_assembly;
	/* It loads the stack pointer, so @sizes do not hold everywhere. */
	bool writes_sp;
	/* An stb_ds array, by rising address. */
	const struct go_stack_size *sizes;
};

/* The code that nothing describes. The arrays are stb_ds's. */
struct undescribed_code {
	/* Sorted. */
	const struct address_range *gaps;
	/* Where symbols say that functions start. */
	const uint64_t *functions;
	uint64_t entry_point;
	/* Of abort(), which coroutine libraries give as a fiber's return address; or 0. */
	uint64_t abort_address;
	/* Of all the file's code, described or not. */
	uint64_t code_size;
};

struct host_arch {
	const struct arch *arch;
	/* NULL where runtimes that need it keep their native frames. */
	const struct data_flow_arch *data_flow;

	/* False where the code shows the row to be wrong, and so the rest of its function. */
	bool (*add_cfi_rules)(struct code_file *file, const struct cfi_row *row);
	void (*add_go_rules)(struct code_file *file, const struct go_code *function);
	void (*add_plt_rules)(struct code_file *file, struct address_range section);
	/* For the returns from signal handlers in @gap, which their bytes give away. */
	void (*add_signal_rules)(struct code_file *file, struct address_range gap);
	/* What the instructions do not prove gets no rule. */
	void (*add_code_rules)(struct code_file *file, const struct undescribed_code *code);
	/* Whether a step can follow a rule that came from the worker. */
	bool (*is_sound)(const struct unwind_rule *rule);

	/* For seccomp: its AUDIT_ARCH_ value, and the system call behind libc's poll(). */
	uint32_t audit_arch, poll_system_call;

	/* Whether KVM offers this machine asynchronous page faults. NULL where it never does. */
	bool (*has_async_page_faults)(void);
};

extern const struct host_arch host_arch;
