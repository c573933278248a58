/* The register that GCC's builds of PHP set aside on x86-64. */
#pragma once

#include "bpf/arch/x86_64/unwind_step.h"

/* The instruction that runs, in the innermost frame. */
UNWIND_INLINE __u64 php_instruction_register(const struct unwind_state *state)
{
	return state->registers[UNWIND_R8 + 7];
}

/* Has the walk take the frame at hand for one that a call returns to at @address. */
UNWIND_INLINE void php_continue_at(struct unwind_state *state, __u64 address)
{
	state->ip = address;
	state->after_call = true;
}
