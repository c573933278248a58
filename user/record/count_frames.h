/* The frames of a drain's counts, as the BPF program gave them. */
#pragma once

#include "capture/sampler.h"
#include "record/frame_names.h"

/* A count's kernel frames and then its user frames, innermost first. */
struct count_frames {
	__u64 frames[2 * MAX_USER_FRAMES];
	size_t depth;
	size_t kernel_depth;
};

/* Has the frames of all counts in @drain named, other than those of JIT code. */
void count_frames_resolve(struct drain *drain, struct frame_names *names);

/* To be called for each of the counts in turn, before its frames are read. */
void count_frames_prefetch(struct drain *drain, const struct count *count);
void count_frames_read(struct count_frames *frames, struct drain *drain,
		       const struct count_key *key);

/* A stack taken at a tracepoint begins with the calls that led from there to our program. */
void count_frames_drop_tracing(struct count_frames *frames, const struct frame_names *names);
