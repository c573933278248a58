#include "profile/wakers.h"

#include <string.h>

string_id profile_woken_by(const struct profile *profile)
{
	string_id name =
		interner_find(&profile->strings, FRAME_NAME_WOKEN_BY, strlen(FRAME_NAME_WOKEN_BY));

	return name == INTERNER_MISSING ? 0 : name;
}

struct stack stack_of_waiter(const struct profile *profile, struct stack stack, string_id woken_by)
{
	/* Not from the root, so that a stack with frames always leaves its waiter some. */
	for (size_t at = 1; woken_by && at < stack.depth; at++) {
		if (profile_frame(profile, stack.frames[at])->name == woken_by)
			return (struct stack){ stack.frames, at };
	}
	return stack;
}

bool waker_is_thread(const struct profile *profile, struct stack waker)
{
	const char *root = profile_string(profile, profile_frame(profile, waker.frames[0])->name);

	return strcmp(root, FRAME_NAME_TIMER) != 0 && strcmp(root, FRAME_NAME_INTERRUPT) != 0;
}
