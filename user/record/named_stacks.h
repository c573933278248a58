/*
 * The stacks of a slice of a drain's counts, as frames of the profile. Making them writes nothing
 * that is shared and does not read the profile, so other threads can while samples are added.
 */
#pragma once

#include "base/slices.h"
#include "record/count_samples.h"

struct named_stack {
	/* A run in named_stacks.frames, root first. Empty if the count needs more than names. */
	uint32_t first, depth;
	uint32_t kernel_depth;
	bool runtime_came_late;
};

/* Zeroed, it is empty. Both are stb_ds arrays. */
struct named_stacks {
	struct named_stack *by_count;
	frame_id *frames;
};

/* Replaces what @stacks held. */
void named_stacks_make(struct named_stacks *stacks, const struct sample_context *context,
		       struct drain *drain, const struct named_chunks *chunks, struct slice slice);
void named_stacks_deinit(struct named_stacks *stacks);
