/* Turns the counts of a batch into samples of the open window, and into its totals. */
#pragma once

#include "record/batch.h"
#include "record/count_frames.h"
#include "record/count_labels.h"
#include "record/jit_stacks.h"
#include "record/lock_names.h"
#include "record/options.h"
#include "record/runtime_finder.h"

/* What outlasts a batch. */
struct sample_context {
	const struct record_options *options;
	struct runtime_finder *runtime_finder;
	size_t kernel_depth_limit;
	/* Its profile is the open window's. */
	struct frame_names names;
	struct jit_stacks jit_stacks;
	struct lock_names locks;
	struct count_labels labels;
};

/* Stacks with JIT frames go to @context->jit_stacks. The result is the same for any @threads. */
void count_samples_add(struct sample_context *context, struct batch *batch,
		       const struct named_chunks *named_chunks, size_t threads);
