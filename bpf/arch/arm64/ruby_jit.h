/* YJIT's frame on arm64. Its entry makes a frame record, which all the methods that it runs share.
 */
#pragma once

#include "bpf/arch/arm64/jit_code.h"
#include "bpf/runtime/ruby_objects.h"

#define RUBY_JIT_MOST_WORDS 1

/* Moves to the caller, if the entry has yet to make its record or the exit has removed it. */
static __always_inline bool ruby_jit_leave_edge(struct scratch *scratch)
{
	struct unwind_state *state = &scratch->cursor.state;
	__u32 next = jit_link(state) ? ruby_read_word(scratch, state->ip) : 0;

	if (!jit_is_frame_edge(next))
		return false;
	jit_return_by_link(state, next);
	return true;
}

/* Where the return address is. */
UNWIND_INLINE __u64 ruby_jit_first_slot(const struct unwind_state *state)
{
	return unwind_chain_start(state) + sizeof(__u64);
}

/* Whether the @bytes before an address end in a call through a register. */
UNWIND_INLINE bool ruby_jit_follows_call(__u64 bytes)
{
	return jit_is_register_call(bytes >> 32);
}

/* The record is at the top of the frame, so it tells the caller's stack pointer exactly. */
UNWIND_INLINE enum walk_ending ruby_jit_return(struct unwind_state *state, __u64 slot,
					       unwind_reader *read, void *memory)
{
	enum walk_ending ending = unwind_frame_pointer(state, read, memory);

	state->in_chain = false;
	return ending;
}
