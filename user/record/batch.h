/* One drain on its way from the recorder, through the unwind thread, to the symbolizer. */
#pragma once

#include "capture/sampler.h"
#include "process/sources.h"
#include "profile/timeline.h"

struct batch {
	struct drain drain;
	/* An stb_ds array of the sources that no later batch uses. */
	struct source **retired;
	/* About how much memory it holds. */
	size_t bytes;
	uint64_t walked_from_copy;
	/* Files that were given no unwind table, for lack of room. */
	uint64_t tables_refused;
	/* For how long each event was switched off. */
	uint64_t gaps_ns[MAX_EVENTS];

	/* Every wait that goes on has had a count since the last batch that was swept. */
	bool swept;

	/* It comes before the recording, and its window is for no one. */
	bool is_warm_up;
	/* Set on the last batch of a window. */
	bool ends_window;
	/* Of the window so far. */
	int64_t window_start_ns;
	int64_t window_duration_ns;
};

struct interval batch_window(const struct batch *batch);

/* Makes it one of the warm-up. It keeps its code and processes, which come only once. */
void batch_drop_samples(struct batch *batch);

/* Keeps the sources that its stacks and counts use from being retired as idle. */
void batch_touch_sources(const struct batch *batch, struct sources *sources);
