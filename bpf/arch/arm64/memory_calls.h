/* See bpf/arch/memory_calls.h. */
#pragma once

#include "bpf/arch/arm64/registers.h"

enum memory_call {
	CALL_READ = 63,
	CALL_PREAD = 67,
	CALL_SHMDT = 197,
	CALL_BRK = 214,
	CALL_MUNMAP = 215,
	CALL_MREMAP = 216,
	CALL_MMAP = 222,
	CALL_MLOCK = 228,
	CALL_MADVISE = 233,
	CALL_MLOCK2 = 284,
};

static __always_inline bool has_native_calls(const struct pt_regs *saved)
{
	return !(saved->user.pstate & PSR_MODE32_BIT);
}

/* The result has taken the first argument's register. A pointer's top byte may hold a tag. */
static __always_inline struct finished_call finished_call(const struct pt_regs *saved)
{
	return (struct finished_call){ has_native_calls(saved) ? saved->syscallno : -1,
				       { saved->orig_x0 << 8 >> 8, saved->user.regs[1],
					 saved->user.regs[2], saved->user.regs[3] } };
}
