/* The instructions with which JIT compilers call, and make and remove a frame record, on arm64. */
#pragma once

#include "bpf/arch/arm64/unwind_step.h"

#define INSTRUCTION_BYTES 4
/* stp x29, x30, [sp, -16]! */
#define JIT_PUSH_RECORD 0xa9bf7bfd
/* mov x29, sp */
#define JIT_SET_FP 0x910003fd
/* ldp x29, x30, [sp], 16 */
#define JIT_POP_RECORD 0xa8c17bfd
#define JIT_RET 0xd65f03c0

UNWIND_INLINE bool jit_is_direct_call(__u32 instruction)
{
	return instruction >> 26 == 0x25;
}

/* How far a direct call goes. */
UNWIND_INLINE __s64 jit_call_distance(__u32 instruction)
{
	return (__s32)(instruction << 6) >> 4;
}

UNWIND_INLINE bool jit_is_register_call(__u32 instruction)
{
	return (instruction & 0xfffffc1f) == 0xd63f0000;
}

/* Whether the frame pointer is the caller's, when this is the @next instruction. */
UNWIND_INLINE bool jit_is_frame_edge(__u32 next)
{
	return next == JIT_PUSH_RECORD || next == JIT_SET_FP || next == JIT_RET;
}

/* The link register, or 0 in a frame that has made a call. */
UNWIND_INLINE __u64 jit_link(const struct unwind_state *state)
{
	return state->known & UNWIND_BIT(UNWIND_LR) ?
		       unwind_plain_address(state, state->registers[UNWIND_LR]) :
		       0;
}

/* Moves to the caller of code that has no frame record yet, or no longer. */
UNWIND_INLINE void jit_return_by_link(struct unwind_state *state, __u32 next)
{
	state->ip = jit_link(state);
	state->registers[UNWIND_SP] += next == JIT_SET_FP ? FRAME_RECORD_BYTES : 0;
	state->known &= UNWIND_TRACKED;
	state->after_call = true;
	state->in_chain = false;
}
