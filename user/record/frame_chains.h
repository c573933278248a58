/*
 * For each of the BPF program's frames, its chain of a profile's: the function, then the calls
 * inlined in it. Zeroed, it is empty.
 */
#pragma once

#include <linux/types.h>

#include "profile/profile.h"

struct frame_chains {
	/* A hash table of its own: a look-up for every frame of every stack touches one slot. */
	struct frame_chain *slots;
	size_t slot_count;
	size_t count;
	frame_id *runs;
	/* An stb_ds array of the frames that have no chain yet, for the caller to clear. */
	__u64 *wanted;
};

/* Leaves it empty. */
void frame_chains_deinit(struct frame_chains *chains);

/* Notes that @frames will be needed. JIT frames are left to jit_stacks.h. */
void frame_chains_want(struct frame_chains *chains, const __u64 *frames, size_t count);

/* For @frames that will soon be looked up, so that their waits for memory overlap. */
void frame_chains_prefetch(const struct frame_chains *chains, const __u64 *frames, size_t count);

/* Adds @next to a wanted @frame's chain, which is finished before another is begun. */
void frame_chains_extend(struct frame_chains *chains, __u64 frame, frame_id next, bool is_named);

/* The first of @frame's chain. */
frame_id frame_chains_physical(const struct frame_chains *chains, __u64 frame);

/* Appends @frame's chain to the stb_ds array @stack. */
void frame_chains_append(const struct frame_chains *chains, __u64 frame, frame_id **stack);
/*
 * The same for @frames, from the last one down. It stops at a JIT frame and at a frame that has no
 * name, or none yet, and returns how many are left.
 */
size_t frame_chains_append_named(const struct frame_chains *chains, const __u64 *frames,
				 size_t depth, frame_id **stack);
