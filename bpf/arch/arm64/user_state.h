/* Where an arm64 walk begins. Compiled into both BPF and user space. */
#pragma once

#include <asm/ptrace.h>

#include "bpf/arch/arm64/unwind_step.h"

/* The start of the kernel's struct, which its headers for user space leave out. */
struct pt_regs {
	struct user_pt_regs user;
	__u64 orig_x0;
	/* Or -1. */
	__s32 syscallno;
};

/* The first stack lies at the top of the address space, whose size depends on the kernel's build.
 */
UNWIND_INLINE __u64 address_mask_of(__u64 start_stack)
{
	for (int shift = 1; shift < 64; shift *= 2)
		start_stack |= start_stack >> shift;
	return start_stack;
}

/*
 * From the registers that the thread left user mode with, once @state has its @start_stack. Returns
 * whether it runs 64-bit code.
 */
UNWIND_INLINE bool load_user_state(struct unwind_state *state, const struct pt_regs *saved)
{
	state->ip = saved->user.pc;
#pragma GCC unroll 31
	for (int i = 0; i < UNWIND_SP; i++)
		state->registers[i] = saved->user.regs[i];
	state->registers[UNWIND_SP] = saved->user.sp;
	state->address_mask = address_mask_of(state->start_stack);
	state->known = ~0U;
	/* After exec the kernel's number still stands, and the registers are zeroed. */
	state->after_call = saved->syscallno >= 0 &&
			    saved->syscallno == (__s32)state->registers[UNWIND_SYSTEM_CALL];
	state->in_chain = state->left_frame = false;
	return !(saved->user.pstate & PSR_MODE32_BIT);
}
