/* V8's frames and calls on arm64. */
#pragma once

#include "bpf/arch/arm64/jit_code.h"
#include "bpf/runtime/node_heap.h"

#define NODE_ADDRESS_BITS 48
#define NODE_CODE_ALIGNMENT 32
#define NODE_INSTRUCTION_ALIGNMENT INSTRUCTION_BYTES

/* The ninth argument of a compiled regular expression, above ten saved registers. */
#define NODE_SLOT_REGEXP 96

/* The interpreter stores these in its frame only when it makes a call. */
#define NODE_BYTECODE_REGISTER 20
#define NODE_BYTECODE_OFFSET_REGISTER 19

/* bti j */
#define NODE_LANDING_PAD 0xd503249f

/* Of the 8 bytes before an address. */
UNWIND_INLINE bool node_ends_in_call(__u64 bytes)
{
	return jit_is_direct_call(bytes >> 32) || jit_is_register_call(bytes >> 32);
}

/* Frames of code that has been thrown away return to a call of a jump that lies before it. */
UNWIND_INLINE bool node_is_deoptimization_exit(__u64 bytes)
{
	__u32 instruction = (__u32)bytes == NODE_LANDING_PAD ? bytes >> 32 : bytes;

	return jit_is_direct_call(instruction) && jit_call_distance(instruction) < 0;
}

/* Whether the 8 bytes at an address show its frame to be absent. Arguments are dropped last. */
UNWIND_INLINE bool node_is_frame_edge(__u64 bytes)
{
	return jit_is_frame_edge(bytes) ||
	       (bytes >> 32 == JIT_RET && (__u32)bytes != JIT_POP_RECORD);
}

/* The link register, and then the words from the stack pointer on, where a builtin may save it. */
static __always_inline __u64 node_return_candidate(struct scratch *scratch, __u64 index)
{
	const struct unwind_state *state = &scratch->cursor.state;
	__u64 slot = unwind_stack_pointer(state) + (index - 1) * sizeof(__u64);

	if (!index)
		return jit_link(state);
	return slot < unwind_chain_start(state) && read_window(scratch, slot) ?
		       unwind_plain_address(state, scratch->window.value) :
		       0;
}

/* Moves to the caller of a function that has no frame, unless it has its record already. */
static __always_inline bool node_leave_frameless(struct scratch *scratch)
{
	struct unwind_state *state = &scratch->cursor.state;

	if (!jit_link(state) || !read_window(scratch, unwind_chain_start(state) + sizeof(__u64)))
		return false;

	bool has_record = unwind_plain_address(state, scratch->window.value) == jit_link(state);

	if (has_record && !node_is_frame_edge(node_word(scratch, state->ip)))
		return false;
	jit_return_by_link(state, 0);
	return true;
}

/* A native function's record lies anywhere in its frame, so nothing ties it to an exit frame. */
static __always_inline bool node_find_exit(struct scratch *scratch)
{
	return false;
}
