/* The frames of a drain's counts, as the BPF program gave them. */
#pragma once

#include "capture/sampler.h"
#include "record/frame_names.h"
#include "record/options.h"

/* A count's kernel frames and then its user frames, innermost first. */
struct count_frames {
	__u64 frames[2 * MAX_USER_FRAMES];
	size_t depth;
	size_t kernel_depth;
	/* The places of the user frames' chunks, innermost first. */
	uint32_t chunks[MAX_USER_FRAMES / CHUNK_FRAMES];
	size_t chunk_count;
};

/* A drain's chunks as frames of the profile. Stacks share chunks, so each is looked up once. */
struct named_chunks {
	struct named_chunk *by_place;
	/* For each slice of the chunks, an stb_ds array. */
	frame_id **frames;
	/* The places of those that lacked names when they were wanted. */
	uint32_t *waiting;
};

/* Wants the frames of all counts in @drain but JIT code, for frame_names_resolve(). */
struct named_chunks count_frames_want(struct drain *drain, struct frame_names *names,
				      size_t threads);
/* To be called once they are resolved. */
void named_chunks_complete(struct named_chunks *named, const struct drain *drain,
			   struct frame_names *names);
void named_chunks_deinit(struct named_chunks *named);

/* To be called for each of the counts in turn, before its frames are read. */
void count_frames_prefetch(struct drain *drain, const struct count *count);
void count_frames_read(struct count_frames *frames, struct drain *drain,
		       const struct count_key *key);

/*
 * Appends to the stb_ds array @stack, from the root, the chunks whose frames all have names.
 * Returns how many of @frames are left.
 */
size_t count_frames_append_chunks(const struct count_frames *frames,
				  const struct named_chunks *named, frame_id **stack);

/* Whether its stack was taken at a tracepoint. Not for a branch's key. */
static inline bool count_is_traced(const struct record_options *options,
				   const struct count_key *key)
{
	return key->state != STATE_RUNNING ||
	       options->events[key->event].type == PERF_TYPE_TRACEPOINT;
}

/* A stack taken at a tracepoint begins with the calls that led from there to our program. */
void count_frames_drop_tracing(struct count_frames *frames, const struct frame_names *names);
