/* The stubs through which CPython calls each function under -X perf, on arm64. */
#pragma once

#include "bpf/arch/arm64/unwind_step.h"

/* The second and third of: stp x29, x30, [sp, -16]!; mov x29, sp; blr x3; ldp x29, x30; ret */
#define TRAMPOLINE_CALL 0xd63f0060910003fd
/* From that second instruction. The return address may be signed first, and checked last. */
#define TRAMPOLINE_RETURN_ADDRESS 8

/* How far from there an instruction can begin, the likeliest first. */
#define TRAMPOLINE_OFFSETS                                      \
	{                                                       \
		TRAMPOLINE_RETURN_ADDRESS, -4, 0, 4, 12, -8, 16 \
	}

/* The rule at @offset from where the bytes of @code lie. Returns false if that is no trampoline. */
UNWIND_INLINE bool python_trampoline_rule(__u64 code, int offset, struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ .kind = UNWIND_OFFSET, .base = UNWIND_SP };
	if (offset >= 0 && offset <= TRAMPOLINE_RETURN_ADDRESS) {
		rule->offset = FRAME_RECORD_BYTES;
		rule->saved_lr = rule->saved_fp = -8;
	} else {
		rule->flags = UNWIND_RETURN_IN_REGISTER;
		rule->return_register = UNWIND_LR;
	}
	return code == TRAMPOLINE_CALL;
}
