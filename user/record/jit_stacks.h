/*
 * Stacks with JIT frames, held until their process's perf-PID.map can name them. A JVM writes that
 * file as it exits, and others reuse an address for new code, so these names are never cached.
 */
#pragma once

#include "process/sources.h"
#include "profile/profile.h"
#include "worker/worker.h"

/* Set the first two fields and leave the rest zero. */
struct jit_stacks {
	struct sources *sources;
	struct worker *worker;

	struct jit_process *processes;
};

void jit_stacks_deinit(struct jit_stacks *stacks);

/* Each of @entries, root first, is a JIT frame or the id of one of the profile's frames. */
void jit_stacks_hold(struct jit_stacks *stacks, uint32_t id, label_set_id labels,
		     const __u64 *entries, size_t depth, const struct count *count);

/* Moves to @profile the stacks of each process that has a map, or @all of them. */
void jit_stacks_release(struct jit_stacks *stacks, struct profile *profile, bool all);

/* Releases the stacks of a retired process, and lets its map go. */
void jit_stacks_forget(struct jit_stacks *stacks, struct profile *profile, uint32_t id);
