/* An agent that was restarted with other options leaves windows with other sample types. */
#pragma once

#include "profile/profile.h"

/* A zeroed struct has seen no window. */
struct mixed_windows {
	/* It has every type so far, and one sample with the summed durations of their windows. */
	struct profile *durations;
	int64_t newest_start_ns;
	bool are_mixed;
};

void mixed_windows_deinit(struct mixed_windows *windows);

/* Gives @window and @merged, which is NULL at first, the same sample types. */
void mixed_windows_add(struct mixed_windows *windows, struct profile *merged,
		       struct profile *window);

/* If they were mixed, makes the newest window's default type that of @merged, and says so. */
void mixed_windows_finish(const struct mixed_windows *windows, struct profile *merged);

/* Sets the default type. Of mixed windows, only those that have it then count for the duration. */
void mixed_windows_choose_type(struct profile *profile, size_t column);
