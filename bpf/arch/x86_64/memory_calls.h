/* See bpf/arch/memory_calls.h. */
#pragma once

#include "bpf/arch/x86_64/registers.h"

enum memory_call {
	CALL_READ = 0,
	CALL_MMAP = 9,
	CALL_MUNMAP = 11,
	CALL_BRK = 12,
	CALL_PREAD = 17,
	CALL_MREMAP = 25,
	CALL_MADVISE = 28,
	CALL_SHMDT = 67,
	CALL_MLOCK = 149,
	CALL_MLOCK2 = 325,
};

static __always_inline bool has_native_calls(const struct pt_regs *saved)
{
	return *(const __u16 *)&saved->cs == USER_64_BIT_CS;
}

static __always_inline struct finished_call finished_call(const struct pt_regs *saved)
{
	return (struct finished_call){ has_native_calls(saved) ? saved->orig_rax : -1,
				       { saved->rdi, saved->rsi, saved->rdx, saved->r10 } };
}
