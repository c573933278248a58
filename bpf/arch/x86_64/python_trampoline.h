/* The stubs through which CPython calls each function under -X perf, on x86-64. */
#pragma once

#include "bpf/arch/x86_64/unwind_step.h"

/* The first 8 bytes of: sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
#define TRAMPOLINE_PLAIN 0x8348d1ff08ec8348
/* push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret */
#define TRAMPOLINE_FRAMED 0xc35dd1ffe5894855
/* In both, from that first byte. An endbr64 may come before it. */
#define TRAMPOLINE_RETURN_ADDRESS 6

/* How far from the first byte an instruction can begin, the likeliest first. */
#define TRAMPOLINE_OFFSETS                                    \
	{                                                     \
		TRAMPOLINE_RETURN_ADDRESS, 0, 1, 4, 7, 10, -4 \
	}

/* The rule at @offset from where the bytes of @code lie. Returns false if that is no trampoline. */
UNWIND_INLINE bool python_trampoline_rule(__u64 code, int offset, struct unwind_rule *rule)
{
	bool is_framed = code == TRAMPOLINE_FRAMED;
	bool has_frame = offset > 0 && offset <= TRAMPOLINE_RETURN_ADDRESS;

	*rule = (struct unwind_rule){ .kind = UNWIND_OFFSET,
				      .base = UNWIND_SP,
				      .offset = has_frame ? 16 : 8,
				      .saved_bp = has_frame && is_framed ? -16 : 0 };
	return is_framed || code == TRAMPOLINE_PLAIN;
}
