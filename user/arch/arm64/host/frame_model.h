/* What a path through a function has done to its frame so far. */
#pragma once

#include "arch/arm64/host/rules.h"

#define DEPTH_UNKNOWN (-1)

/* It has no padding, so that equal models are equal bytes. */
struct frame_model {
	/* How far below the CFA each of the two registers points. */
	int32_t sp_depth, fp_depth;
	/* Where the caller's values are stored, from the CFA; or 0. */
	int32_t saved_lr, saved_fp;
	/* What gcc has put in a scratch register, as the size of a frame of over 4 KB. */
	uint16_t constant, constant_register;
	/* The register that holds the return address, or ARM64_NO_REGISTER. */
	uint8_t return_register;
	bool fp_is_intact;
	/* That may have been clone(), after which a new thread calls without saving anything. */
	bool made_system_call;
	bool is_outermost;
};

struct frame_model frame_model_at_entry(void);
/* For one of UNWIND_OFFSET that counts from the stack pointer or the frame pointer. */
struct frame_model frame_model_of_rule(struct unwind_rule rule);
/* Returns false if no sound function would run @instruction in this state. */
bool frame_model_apply(struct frame_model *model, const struct arm64_instruction *instruction);
struct unwind_rule frame_model_rule(const struct frame_model *model);
/* Whether two paths that meet with these rules can belong to one function. */
bool frame_rules_agree(struct unwind_rule a, struct unwind_rule b);
