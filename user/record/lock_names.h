/* The names of the futexes that threads waited on, for one window. */
#pragma once

#include "record/frame_names.h"

/* Zeroed, it is empty. */
struct lock_names {
	struct named_lock *locks;
};

void lock_names_deinit(struct lock_names *locks);

/* A string of @names->profile, or 0 for a wait on no futex. @waiter is its stack, or the end of it.
 */
string_id lock_names_find(struct lock_names *locks, struct frame_names *names,
			  const struct count_key *count, struct stack waiter);
