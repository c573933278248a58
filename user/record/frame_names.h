/* Turns the BPF program's frames into a profile's, asking the worker once for each. */
#pragma once

#include "process/sources.h"
#include "record/frame_chains.h"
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

	struct frame_chains chains;
	/* The kernel's own code never moves, so its names outlast a window. */
	struct {
		__u64 key;
		char *value;
	} * kernel_names;
};

void frame_names_deinit(struct frame_names *names);
/* Leaves it ready for another profile. */
void frame_names_end_window(struct frame_names *names);

/* Gives all the wanted frames their chains. */
void frame_names_resolve(struct frame_names *names);

/* The name of the physical function of a resolved @frame. */
const char *frame_names_function(const struct frame_names *names, __u64 frame);
