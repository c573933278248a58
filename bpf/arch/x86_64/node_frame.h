/* V8's frames and calls on x86-64. */
#pragma once

#include "bpf/arch/x86_64/unwind_step.h"
#include "bpf/runtime/node_heap.h"

#define NODE_ADDRESS_BITS 47
#define NODE_CODE_ALIGNMENT 64
#define NODE_INSTRUCTION_ALIGNMENT 1

/* The ninth argument of a compiled regular expression. */
#define NODE_SLOT_REGEXP 32

/* The interpreter stores these in its frame only when it makes a call. */
#define NODE_BYTECODE_REGISTER 12
#define NODE_BYTECODE_OFFSET_REGISTER 9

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

/* The word that is @index above the stack pointer, if that is below the frame pointer. */
static __always_inline __u64 node_return_candidate(struct scratch *scratch, __u64 index)
{
	const struct unwind_state *state = &scratch->cursor.state;
	__u64 slot = unwind_stack_pointer(state) + index * sizeof(__u64);

	return slot < unwind_chain_start(state) && read_window(scratch, slot) ?
		       scratch->window.value :
		       0;
}

/* Moves to the caller of a function that has no frame, but may have pushed the frame pointer. */
static __always_inline bool node_leave_frameless(struct scratch *scratch)
{
	struct unwind_state *state = &scratch->cursor.state;
	__u64 slot = state->registers[UNWIND_SP];

	if (!read_window(scratch, slot))
		return false;
	slot += scratch->window.value == state->registers[UNWIND_BP] ? 8 : 0;
	if (!read_window(scratch, slot))
		return false;
	state->ip = scratch->window.value;
	state->registers[UNWIND_SP] = slot + 8;
	state->known &= UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_BP);
	state->after_call = true;
	state->in_chain = true;
	return true;
}

/* The most words from a native function's frame pointer to that of the exit frame that called it.
 */
#define NODE_EXIT_WORDS 32
#define NODE_EXIT_SEARCH_WORDS 320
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

/* Mends a chain that a library has broken, if an exit from JavaScript is near the stack's top. */
VERIFIED_ONCE int node_find_exit(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const __u64 *words = (const __u64 *)node_buffer(scratch);
	__u64 top = unwind_stack_pointer(&scratch->cursor.state);

	if (!read_user(scratch, node_buffer(scratch), NODE_EXIT_SEARCH_WORDS * sizeof(__u64), top))
		return false;
	for (__u32 i = 0; i + NODE_EXIT_WORDS < NODE_EXIT_SEARCH_WORDS; i++) {
		__u64 address = top + i * sizeof(__u64), size = words[i] - address;

		OPAQUE(size);
		if (size < NODE_EXIT_WORDS * sizeof(__u64) &&
		    node_is_exit_frame(address, words + i, size)) {
			node_restart_chain(&NODE(scratch)->resumed, address);
			return true;
		}
	}
	return false;
}
