/* Who ended the waits of one drain. */
#pragma once

#include "capture/sampler.h"
#include "record/frame_names.h"

/* How a waker is to stand in the profile. */
struct waker {
	/* The name of a frame before its others, or NULL. */
	const char *root;
	/* How many of its innermost frames are kept. */
	size_t depth;
	/* Its command, or what else it is. */
	char name[COMM_SIZE + 1];
	/* Both 0 unless it is a thread in the scope. */
	uint32_t pid, tid;
};

/* By its hash. */
struct waker_count {
	__u64 key;
	const struct count *value;
};

/* An stb_ds map, for hmfree(). It points into @drain. */
struct waker_count *waker_counts_index(const struct drain *drain);

/* The count with the stacks of @wait's waker. One without stacks stands in where there is none. */
const struct count *waker_counts_find(struct waker_count **counts, const struct count_key *wait);

/* @frames are those of @key, innermost first, and resolved. The first @kernel_depth are the
 * kernel's. */
void waker_init(struct waker *waker, struct frame_names *names, const struct count_key *key,
		const __u64 *frames, size_t kernel_depth, size_t depth);

/* Appends to the stb_ds array @labels. @waker may be zeroed, and @lock 0. */
void waker_add_labels(const struct waker *waker, string_id lock, struct profile *profile,
		      struct label **labels);
