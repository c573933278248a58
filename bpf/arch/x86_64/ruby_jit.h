/*
 * YJIT's frame on x86-64. Its entry pushes three registers, rbx last, and all the methods that it
 * then runs share that frame. Around a call to C it pushes those that it is using.
 */
#pragma once

#include "bpf/arch/x86_64/unwind_step.h"
#include "bpf/scratch.h"

#define RUBY_JIT_SAVED_BYTES 24
#define RUBY_JIT_MOST_WORDS 20

/* The search for the return address covers the entry and the exit too. */
UNWIND_INLINE bool ruby_jit_leave_edge(struct scratch *scratch)
{
	return false;
}

/* Where the return address is at the least. The entry and the exit have pushed less. */
UNWIND_INLINE __u64 ruby_jit_first_slot(const struct unwind_state *state)
{
	return unwind_stack_pointer(state) + (state->after_call ? RUBY_JIT_SAVED_BYTES : 0);
}

/* Whether the @bytes before an address end in a call through a register, or at an offset from one.
 */
UNWIND_INLINE bool ruby_jit_follows_call(__u64 bytes)
{
	return (bytes >> 48 & 0xf8ff) == 0xd0ff || (bytes >> 40 & 0xf8ff) == 0x50ff ||
	       (bytes >> 16 & 0xf8ff) == 0x90ff;
}

/* Steps to the address in @slot, unless the code keeps a frame pointer. */
UNWIND_INLINE enum walk_ending ruby_jit_return(struct unwind_state *state, __u64 slot,
					       unwind_reader *read, void *memory)
{
	__u64 sp = unwind_stack_pointer(state), saved = slot - RUBY_JIT_SAVED_BYTES;

	if (unwind_chain_start(state) - sp < slot - sp)
		return WALK_DECLINED;
	if (!read(memory, slot, &state->ip) ||
	    (saved >= sp && !read(memory, saved, &state->registers[UNWIND_BX])))
		return WALK_UNREADABLE;
	state->registers[UNWIND_SP] = slot + 8;
	state->known &= UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_BP) | UNWIND_BIT(UNWIND_BX);
	state->after_call = true;
	state->in_chain = false;
	return WALK_GOES_ON;
}
