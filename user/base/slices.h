/* Work on a range of items, cut into slices that several threads take in turn. */
#pragma once

#include <stddef.h>

/* The most slices that are prepared and not yet finished. */
#define SLICE_BUFFERS 64

struct slice {
	size_t first, end;
	/* Below SLICE_BUFFERS. From prepare() to the end of finish() no other slice has it. */
	size_t buffer;
};

struct sliced_work {
	size_t items;
	size_t slice_items;
	/* Called once for each slice, on any thread and in any order. */
	void (*prepare)(void *context, struct slice slice);
	/* If set, called for each in order on the caller's thread, as later ones are prepared. */
	void (*finish)(void *context, struct slice slice);
	void *context;
};

/*
 * Returns when all is done. The caller's is one of @threads, and the others last no longer than the
 * call. It does without those that cannot be started.
 */
void slices_run(const struct sliced_work *work, size_t threads);
