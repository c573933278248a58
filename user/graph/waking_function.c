#include "graph/waking_function.h"

#include <fnmatch.h>

#include "profile/wakers.h"

/* Folded stacks do not say which functions are the C library's. */
static bool is_named_as_libc(const struct profile *profile, const struct frame *frame)
{
	static const char *const names[] = { "__*",    "_IO_*", "pthread_*", "futex_*", "lll_*",
					     "sem_*",  "send",	"sendto",    "sendmsg", "write",
					     "writev", "read",	"close",     "kill",	"syscall" };

	for (size_t i = 0; !frame->mapping && i < ARRAY_SIZE(names); i++) {
		if (!fnmatch(names[i], profile_string(profile, frame->name), 0))
			return true;
	}
	return false;
}

size_t waking_function(const struct profile *profile, const struct code_role *roles,
		       struct stack waker)
{
	size_t best = 0;
	enum code_owner best_owner = OWNER_LIBC;

	if (!waker_is_thread(profile, waker))
		return 0;
	for (size_t at = 0; at < waker.depth && roles[waker.frames[at]].owner != OWNER_KERNEL;
	     at++) {
		struct code_role role = roles[waker.frames[at]];

		if (!code_role_is_shown(role) ||
		    is_named_as_libc(profile, profile_frame(profile, waker.frames[at])))
			continue;
		if (role.owner >= best_owner) {
			best = at;
			best_owner = role.owner;
		}
	}
	return best;
}
