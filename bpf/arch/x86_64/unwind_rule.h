/* How to find the caller of an x86-64 frame. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

/* DWARF's numbers. */
enum unwind_register {
	UNWIND_AX,
	UNWIND_DX,
	UNWIND_CX,
	UNWIND_BX,
	UNWIND_SI,
	UNWIND_DI,
	UNWIND_BP,
	UNWIND_SP,
	UNWIND_R8,
	UNWIND_REGISTERS = 16,
};

/* The CFA is the caller's stack pointer. */
enum unwind_kind {
	/* Nothing is known: try the frame pointer. */
	UNWIND_NO_RULE,
	/* The thread's entry. It has no caller. */
	UNWIND_ENTRY,
	/* CFA = base + offset */
	UNWIND_OFFSET,
	/* CFA = *(base + offset) + addend */
	UNWIND_INDIRECT,
	/* CFA = *(*(base + offset) + operand) + addend */
	UNWIND_TWICE_INDIRECT,
	/* CFA = *(base + offset + 8 * the register numbered operand) + addend */
	UNWIND_INDEXED,
	/* CFA = base + offset, and 8 more where (ip & 15) >= addend */
	UNWIND_PLT,
	/* A signal's return stub: the interrupted registers are in a ucontext at base + offset. */
	UNWIND_SIGNAL,
	/*
	 * Go calling C on another stack. At base + offset lie a depth and a goroutine:
	 * CFA = the top of its stack - depth + addend, or depth + addend where there is none.
	 */
	UNWIND_GO_TO_C,
	/* The caller cannot be found, and the frame pointer would lead to a wrong one. */
	UNWIND_DEAD_END,
	/*
	 * No call ends here, so a return address that follows was put on the stack by hand, as the
	 * outermost of a fiber. Otherwise as UNWIND_NO_RULE.
	 */
	UNWIND_NO_CALL,
	UNWIND_KINDS,
};

enum unwind_flags {
	/* @saved_bp counts from bp and not from the CFA, as in a realigned frame. */
	UNWIND_BP_FROM_BP = 1 << 0,
	UNWIND_BX_FROM_BP = 1 << 1,
	/* The caller's value cannot be recovered. */
	UNWIND_BP_LOST = 1 << 2,
	UNWIND_BX_LOST = 1 << 3,
	/* The return address is in @return_register, and not at CFA - 8. */
	UNWIND_RETURN_IN_REGISTER = 1 << 4,
	/* The caller may be on another stack, so the CFA need not lie above this frame. */
	UNWIND_SWITCHES_STACK = 1 << 5,
	/* The call was forced on the caller, whose return address follows no call instruction. */
	UNWIND_CALLER_INTERRUPTED = 1 << 6,
	/* Just after clone(): where ax is 0 this is the new thread, and its entry. */
	UNWIND_ENTRY_IN_CHILD = 1 << 7,
};

struct unwind_rule {
	__s32 offset;
	__s16 addend;
	/* Where the caller's value is stored, from the CFA; 0 where the register still has it. */
	__s16 saved_bp;
	__s16 saved_bx;
	__u8 kind;
	__u8 base;
	__u8 flags;
	__u8 return_register;
	__s16 operand;
};

struct unwind_row {
	__u32 offset;
	/* Index among the table's rules. */
	__u32 rule;
};

_Static_assert(sizeof(struct unwind_rule) == 16, "shared with BPF");
_Static_assert(sizeof(struct unwind_row) == 8, "shared with BPF");
