/*
 * Tries a hypothesis: that the code at an address runs with a given frame. It follows every path
 * from there, and keeps the rules only if the code bears the hypothesis out and nowhere belies it.
 */
#pragma once

#include "arch/x86_64/host/frame_model.h"
#include "base/interner.h"

struct code_visit {
	struct address_range range;
	struct unwind_rule rule;
	/* For a computed jump, one more than the index of its frame in @switches. */
	uint32_t switch_number;
	bool has_system_result;
};

/* All arrays but @marks are stb_ds's. */
struct code_trials {
	const struct code_file *file;
	struct address_range *gaps;
	/* Where each gap's bytes start in @marks. */
	size_t *gap_marks;
	/* For each byte of the gaps: whether a function starts there, and which visit does. */
	uint32_t *marks;
	struct code_visit *visits;
	struct frame_model *switches;
	/* The addresses of functions that never return. */
	struct interner dead_ends;
	/* How many more instructions may be decoded. */
	int64_t budget;
};

enum hypothesis {
	/* A symbol or a call says that a function starts there, so it needs no evidence. */
	HYPOTHESIS_DECLARED,
	HYPOTHESIS_FUNCTION,
	HYPOTHESIS_SWITCH_CASE,
};

/* Takes over @gaps. */
void code_trials_init(struct code_trials *trials, const struct code_file *file,
		      struct address_range *gaps);
void code_trials_deinit(struct code_trials *trials);

/* Returns whether @address is in a gap. */
bool code_trials_mark_function(struct code_trials *trials, uint64_t address);
bool code_trials_is_function(const struct code_trials *trials, uint64_t address);
const struct code_visit *code_trials_visit_at(const struct code_trials *trials, uint64_t address);

bool code_trials_try(struct code_trials *trials, uint64_t address, const struct frame_model *model,
		     enum hypothesis hypothesis);
