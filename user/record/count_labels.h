/* The label sets of one window's counts. Most of a thread's counts have the same. */
#pragma once

#include "record/options.h"
#include "record/wakers.h"

struct found_labels {
	label_set_id id;
	/* Some of those that the program had set are missing. */
	bool are_incomplete;
};

/* Set the first two fields and leave the rest zero. */
struct count_labels {
	const struct record_options *options;
	struct frame_names *names;

	/* By a hash of 64 bits, as the BPF program knows its counts. */
	struct {
		uint64_t key;
		label_set_id value;
	} * known;
};

/* Leaves it ready for the next window. */
void count_labels_deinit(struct count_labels *labels);

/* @waker may be zeroed, and @lock 0. */
struct found_labels count_labels_find(struct count_labels *labels, const struct count_key *key,
				      const struct waker *waker, string_id lock);
