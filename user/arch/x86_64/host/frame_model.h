/* What is known of a frame before an instruction, from the instructions that led there. */
#pragma once

#include "arch/x86_64/host/instruction.h"

#define UNKNOWN_DEPTH INT32_MIN
/* The return address alone. */
#define ENTRY_DEPTH 8

struct kept_register {
	/* How far below the CFA the caller's value is stored; 0 for nowhere. */
	int32_t depth;
	bool overwritten;
};

struct frame_model {
	/* How far below the CFA each register points. The last, NO_REGISTER's, is never known. */
	int32_t depths[UNWIND_REGISTERS + 1];
	struct kept_register bp, bx;
	/* In a realigned frame: the depth of a stored pointer, or 0, and the depth it points at. */
	int32_t link_slot, link_depth;
	/* NO_REGISTER while the return address is on the stack. */
	uint8_t return_register;
	bool is_realigned;
	/* Nothing has changed ax since a system call. */
	bool has_system_result;
	/* The code is a thread's entry, and has no caller. */
	bool is_outermost;
};

/* The frame of a function that has just been called. */
struct frame_model frame_model_at_entry(void);

/* False where no function could do that to such a frame. A call is taken to return. */
bool frame_model_apply(struct frame_model *model, const struct instruction *instruction);

struct unwind_rule frame_model_rule(const struct frame_model *model);
