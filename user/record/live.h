/*
 * A recording of which only the recent past is kept. It drains on a thread of its own, so a display
 * that is slow, paused or blocked loses no sample.
 */
#pragma once

#include "profile/profile.h"
#include "record/options.h"

struct live;

struct live_options {
	/* The length of a window, and how many are kept. */
	uint64_t interval_ns;
	size_t window_count;
	/* Sampling ends when this is readable, or when the scope is gone. -1 for none. */
	int end_fd;
};

/* Starts sampling. Words its own failure. */
int live_create(const struct record_options *record, const struct live_options *options,
		struct live **result);
void live_destroy(struct live *live);

/* Readable while there is something that live_take() has not returned yet. */
int live_news_fd(const struct live *live);

/* The kept windows as one profile, for the caller to destroy. */
struct profile *live_take(struct live *live);

/* Drops the kept windows. */
void live_zero(struct live *live);

/* The last windows then stay. */
bool live_has_ended(const struct live *live);
