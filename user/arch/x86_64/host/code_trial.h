/*
 * Tries a hypothesis: that the code at an address runs with a given frame. It follows every path
 * from there, and keeps the rules only if the code bears the hypothesis out and nowhere belies it.
 */
#pragma once

#include "arch/x86_64/host/frame_model.h"
#include "base/interner.h"

#define CHUNK_BYTES 128

/* Instructions in a row that have the same rule, and start in the same chunk. */
struct code_visit {
	struct address_range range;
	struct unwind_rule rule;
	/* Its chunk's index, and the number of the visit before it there. Numbers start at 1. */
	uint32_t chunk, previous;
	/* If it ends in a computed jump, the number of that jump's frame in @switches. */
	uint32_t switch_number;
	bool has_system_result;
	bool starts_trial;
};

/* A stretch of a gap. */
struct code_chunk {
	/* A bit for each byte at which a function starts. */
	uint8_t functions[CHUNK_BYTES / 8];
	uint32_t last_visit;
};

/* All arrays but @chunks are stb_ds's. */
struct code_trials {
	struct code_file *file;
	struct address_range *gaps;
	/* The index of each gap's first chunk. */
	size_t *first_chunks;
	struct code_chunk *chunks;
	/* The one that was looked in last. */
	const struct address_range *recent_gap;
	/* Where functions start, in the order in which they were marked. */
	uint64_t *functions;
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
void code_trials_init(struct code_trials *trials, struct code_file *file,
		      struct address_range *gaps);
void code_trials_deinit(struct code_trials *trials);

/* Returns whether @address is in a gap. */
bool code_trials_mark_function(struct code_trials *trials, uint64_t address);
bool code_trials_is_function(struct code_trials *trials, uint64_t address);
const struct code_visit *code_trials_visit_at(struct code_trials *trials, uint64_t address);

bool code_trials_try(struct code_trials *trials, uint64_t address, const struct frame_model *model,
		     enum hypothesis hypothesis);
