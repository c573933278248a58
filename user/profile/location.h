/* A location is one address in a stack: a physical frame and the calls inlined in it. */
#pragma once

#include "profile/profile.h"

/* Where the location that starts at frame @start of @stack ends. */
static inline size_t location_end(const struct profile *profile, struct stack stack, size_t start)
{
	const struct frame *outer = profile_frame(profile, stack.frames[start]);
	size_t end = start + 1;

	for (; end < stack.depth; end++) {
		const struct frame *inner = profile_frame(profile, stack.frames[end]);

		/* A filter may have removed the frame that it was inlined in. */
		if (!inner->inlined || inner->address != outer->address ||
		    inner->mapping != outer->mapping)
			break;
	}
	return end;
}
