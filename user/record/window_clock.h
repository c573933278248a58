/* When a window began: by the monotonic clock, which samples have, and by the wall clock. */
#pragma once

#include <stdint.h>

struct window_clock {
	uint64_t start_ns;
	int64_t start_realtime_ns;
};

struct window_clock window_clock_now(void);

/* Begins the next window, and returns the length of the one that ends. */
int64_t window_clock_restart(struct window_clock *clock);

/* What turns a monotonic time in this window into one since the epoch. */
static inline int64_t window_clock_epoch_offset_ns(const struct window_clock *clock)
{
	return clock->start_realtime_ns - (int64_t)clock->start_ns;
}
