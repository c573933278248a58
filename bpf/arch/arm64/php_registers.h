/* The register that GCC's builds of PHP set aside on arm64. */
#pragma once

#include "bpf/arch/arm64/unwind_step.h"

#define PHP_INSTRUCTION_REGISTER 28

/* The instruction that runs, in the innermost frame. */
UNWIND_INLINE __u64 php_instruction_register(const struct unwind_state *state)
{
	return state->registers[PHP_INSTRUCTION_REGISTER];
}

/*
 * Has the walk take the frame at hand for one that a call returns to at @address. JIT code may
 * lower the stack pointer, but leaves the loop's frame pointer alone.
 */
UNWIND_INLINE void php_continue_at(struct unwind_state *state, __u64 address)
{
	state->ip = address;
	state->after_call = true;
	state->in_chain = true;
}
