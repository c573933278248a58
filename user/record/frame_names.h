/* Turns the BPF program's frames into a profile's, asking the worker once for each. */
#pragma once

#include "process/sources.h"
#include "profile/profile.h"
#include "runtime/code_names.h"
#include "worker/worker.h"

struct sampler;

/*
 * Set the first five fields and leave the rest zero. Only interpreted frames need @codes. Without
 * @sampler, all the kernel's names come from kallsyms.
 */
struct frame_names {
	struct profile *profile;
	struct sources *sources;
	struct worker *worker;
	struct code_names *codes;
	struct sampler *sampler;

	/* A hash table of its own: a look-up for every frame of every stack touches one slot. */
	struct frame_chain *chains;
	size_t chain_slots;
	size_t chain_count;
	frame_id *chain_frames;
	__u64 *wanted;
	/* The kernel's own code never moves, so its names outlast a window. */
	struct {
		__u64 key;
		char *value;
	} * kernel_names;
};

void frame_names_deinit(struct frame_names *names);
/* Leaves it ready for another profile. */
void frame_names_end_window(struct frame_names *names);

/* Notes that @frames will be needed. JIT frames are left to jit_stacks.h. */
void frame_names_want(struct frame_names *names, const __u64 *frames, size_t count);

/* Names all that is wanted. */
void frame_names_resolve(struct frame_names *names);

/* The name of the physical function of a resolved @frame. */
const char *frame_names_function(const struct frame_names *names, __u64 frame);

/* Appends to the stb_ds array @stack a resolved @frame's function, then its inlined calls. */
void frame_names_append(struct frame_names *names, __u64 frame, frame_id **stack);
/*
 * The same for @frames, from the last one down. It stops at a JIT frame and at a frame that has no
 * name, or none yet, and returns how many are left.
 */
size_t frame_names_append_named(struct frame_names *names, const __u64 *frames, size_t depth,
				frame_id **stack);
