/* How to find the caller of an arm64 frame. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

/* DWARF's numbers, which are also those in instructions. */
enum unwind_register {
	UNWIND_X0,
	UNWIND_X1,
	UNWIND_SYSTEM_CALL = 8,
	UNWIND_GOROUTINE = 28,
	UNWIND_FP,
	UNWIND_LR,
	UNWIND_SP,
	UNWIND_REGISTERS,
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
	/* A signal's return stub: the kernel's frame is at base + offset. */
	UNWIND_SIGNAL,
	/*
	 * Go calling C on another stack. At base + offset lie a goroutine and a depth:
	 * CFA = the top of its stack - depth + addend, or depth + addend where there is none.
	 */
	UNWIND_GO_TO_C,
	/* The caller cannot be found, and the frame pointer would lead to a wrong one. */
	UNWIND_DEAD_END,
	/*
	 * No call ends here, so a return address that follows was made by hand, as the outermost of
	 * a fiber. Otherwise as UNWIND_NO_RULE.
	 */
	UNWIND_NO_CALL,
	UNWIND_KINDS,
};

enum unwind_flags {
	/* The caller's frame pointer cannot be recovered. */
	UNWIND_FP_LOST = 1 << 0,
	/* The frame pointer points to where the caller's is saved, and so gives the CFA too. */
	UNWIND_HAS_RECORD = 1 << 1,
	/* The return address is in @return_register, as in a leaf or a prologue. */
	UNWIND_RETURN_IN_REGISTER = 1 << 2,
	/* The caller may be on another stack, so the CFA need not lie above this frame. */
	UNWIND_SWITCHES_STACK = 1 << 3,
	/* Go forced the call on the caller, and pushed that one's link register first. */
	UNWIND_CALLER_INTERRUPTED = 1 << 4,
};

struct unwind_rule {
	__s32 offset;
	/* Where the return address is stored, from the CFA. gcc puts it at the far end of a frame.
	 */
	__s32 saved_lr;
	/* Where the caller's frame pointer is, from there; 0 where the register still has it. */
	__s16 saved_fp;
	__s16 addend;
	__u8 kind;
	__u8 base;
	__u8 flags;
	__u8 return_register;
};

struct unwind_row {
	__u32 offset;
	/* Index among the table's rules. */
	__u32 rule;
};

_Static_assert(sizeof(struct unwind_rule) == 16, "shared with BPF");
_Static_assert(sizeof(struct unwind_row) == 8, "shared with BPF");
