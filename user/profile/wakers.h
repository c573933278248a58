/* The two parts of a wait's stack: the waiter's frames, and after FRAME_NAME_WOKEN_BY the waker's.
 */
#pragma once

#include "profile/profile.h"

/* Reserved frames at the root of a waker's part, where no thread ended the wait. */
#define FRAME_NAME_TIMER "[timer]"
#define FRAME_NAME_INTERRUPT "[interrupt]"

#define LOCK_NAME_GIL "GIL"

/* The id of FRAME_NAME_WOKEN_BY, or 0 in a profile without wakers. */
string_id profile_woken_by(const struct profile *profile);

/* All of @stack where it has no waker. @woken_by is from profile_woken_by(). */
struct stack stack_of_waiter(const struct profile *profile, struct stack stack, string_id woken_by);

/* Whether @waker, which is not empty, is neither a timer nor an interrupt. */
bool waker_is_thread(const struct profile *profile, struct stack waker);

/* What follows @waiter and FRAME_NAME_WOKEN_BY in @whole; empty where nothing does. */
static inline struct stack stack_of_waker(struct stack whole, struct stack waiter)
{
	if (waiter.depth == whole.depth)
		return (struct stack){};
	return (struct stack){ whole.frames + waiter.depth + 1, whole.depth - waiter.depth - 1 };
}
