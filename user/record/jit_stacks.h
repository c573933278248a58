/*
 * Stacks with JIT frames, held until their process's perf map or jitdump can name them. A JVM
 * writes its map as it exits, and others reuse an address for new code, so these names are never
 * cached.
 */
#pragma once

#include "process/sources.h"
#include "profile/profile.h"
#include "record/count_times.h"
#include "worker/worker.h"

/* Set the first three fields and leave the rest zero. */
struct jit_stacks {
	struct sources *sources;
	struct worker *worker;
	/* For the times of all held stacks together. See struct timeline. */
	size_t timeline_budget;

	struct jit_process *processes;
	size_t held_times;
};

void jit_stacks_deinit(struct jit_stacks *stacks);

/* Set in a JIT frame that, if it gets a name, takes the place of the entry before it. */
#define JIT_ENTRY_REPLACES_LAST (1ULL << (FRAME_TAG_SHIFT - 1))

/* With a process's id: the JIT frames after it are that one's, as a waker's may be. */
#define JIT_ENTRY_OF_PROCESS ((__u64)FRAME_FILE << FRAME_TAG_SHIFT)

/*
 * Where @frame is in a file that only process @pid can name, returns the JIT frame for its address
 * there, and sets @process unless it is set. Otherwise returns 0.
 */
__u64 jit_stacks_frame_in_process(struct jit_stacks *stacks, __u64 frame, uint32_t pid,
				  uint32_t *process);

/* Has a jitdump sought for process @id, unless that is 0, though it has no stack to hold. */
void jit_stacks_note_process(struct jit_stacks *stacks, uint32_t id);

/* Each of @entries, root first, is a JIT frame or the id of one of the profile's frames. */
void jit_stacks_hold(struct jit_stacks *stacks, uint32_t id, label_set_id labels,
		     const __u64 *entries, size_t depth, const struct count *count,
		     const struct count_times *times);

/* Moves to @profile the stacks of each process that can be named by now, or @all of them. */
void jit_stacks_release(struct jit_stacks *stacks, struct profile *profile, bool all);

bool jit_stacks_are_held(const struct jit_stacks *stacks);
/* Adds the stacks held for @profile to a @copy of it, with their names so far. They stay held. */
void jit_stacks_preview(struct jit_stacks *stacks, const struct profile *profile,
			struct profile *copy);

/* Releases the stacks of a retired process, and lets its map go. */
void jit_stacks_forget(struct jit_stacks *stacks, struct profile *profile, uint32_t id);
