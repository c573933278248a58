/* Which samples count as unnamed, and which frame is to blame. */
#pragma once

#include "profile/profile.h"

enum unnamed_kind {
	UNNAMED_NONE,
	/* The innermost frame has no name. */
	UNNAMED_LEAF,
	/* The outermost JIT frame has none. */
	UNNAMED_JIT,
	/* An interpreter's loop stands where the function that it ran should. */
	UNNAMED_INTERPRETED,
};

struct unnamed_finder {
	/* By frame id. */
	uint8_t *traits;
	/* Of all frames together. */
	uint8_t any;
};

struct unnamed_finder unnamed_finder_create(const struct profile *profile);
void unnamed_finder_deinit(struct unnamed_finder *finder);

/* @stack is not empty. Unless it is named, sets @position to that of the frame to blame. */
enum unnamed_kind unnamed_find(const struct unnamed_finder *finder, struct stack stack,
			       size_t *position);
