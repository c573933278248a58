/* V8's frames and calls on x86-64. */
#pragma once

#include "bpf/arch/x86_64/unwind_step.h"

/* From the frame pointer. The first has a frame's type, or else a JavaScript frame's context. */
#define NODE_SLOT_MARKER (-8)
#define NODE_SLOT_FUNCTION (-16)
#define NODE_SLOT_BYTECODE (-32)
#define NODE_SLOT_BYTECODE_OFFSET (-40)
/* The ninth argument of a compiled regular expression. */
#define NODE_SLOT_REGEXP 32
#define NODE_SLOT_RETURN 8

/* The interpreter stores these in its frame only when it makes a call. */
#define NODE_BYTECODE_REGISTER 12
#define NODE_BYTECODE_OFFSET_REGISTER 9

/* A frame that has pushed less than this has not called anything. */
#define NODE_SMALLEST_CALLER_BYTES 24

/* Of the 8 bytes before an address: call rel32, call *reg, and call *disp(reg) of both sizes. */
UNWIND_INLINE bool node_ends_in_call(__u64 bytes)
{
	return (__u8)(bytes >> 24) == 0xe8 || (bytes >> 48 & 0xf8ff) == 0xd0ff ||
	       (bytes >> 40 & 0xf8ff) == 0x50ff || (bytes >> 16 & 0xf8ff) == 0x90ff;
}

/* call *disp8(%r13). Frames of code that has been thrown away return to such an instruction. */
UNWIND_INLINE bool node_is_deoptimization_exit(__u64 bytes)
{
	return (bytes & 0xffffff) == 0x55ff41;
}

/* Whether the 8 bytes at an address show its frame to be absent: push %rbp, the next, or ret. */
UNWIND_INLINE bool node_is_frame_edge(__u64 bytes)
{
	return (__u32)bytes == 0xe5894855 || (bytes & 0xffffffffff) == 0x5756e58948 ||
	       (__u8)bytes == 0xc2;
}

/* Where the return address of a function is that has no frame, given the word at the top. */
UNWIND_INLINE __u64 node_return_slot(const struct unwind_state *state, __u64 top)
{
	return state->registers[UNWIND_SP] + (top == state->registers[UNWIND_BP] ? 8 : 0);
}

UNWIND_INLINE void node_return_to(struct unwind_state *state, __u64 slot, __u64 address)
{
	state->ip = address;
	state->registers[UNWIND_SP] = slot + 8;
	state->known &= UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_BP);
	state->after_call = true;
	state->in_chain = true;
}

UNWIND_INLINE void node_stay_in_interpreter(struct unwind_state *state)
{
	state->known |=
		UNWIND_BIT(NODE_BYTECODE_REGISTER) | UNWIND_BIT(NODE_BYTECODE_OFFSET_REGISTER);
	state->after_call = false;
}

/* The most words from a native function's frame pointer to that of the exit frame that called it.
 */
#define NODE_EXIT_WORDS 32
#define NODE_LARGEST_MARKER 128

/* An exit frame, @size bytes above the @callee's at @address, has its type and its stack pointer.
 */
UNWIND_INLINE bool node_is_exit_frame(__u64 address, const __u64 *callee, __u64 size)
{
	__u64 index = size / 8;

	return callee[(index - 2) % NODE_EXIT_WORDS] == address + 16 &&
	       callee[(index - 1) % NODE_EXIT_WORDS] < NODE_LARGEST_MARKER;
}

UNWIND_INLINE void node_restart_chain(struct unwind_state *state, __u64 address)
{
	state->registers[UNWIND_BP] = address;
	state->known |= UNWIND_BIT(UNWIND_BP);
}
