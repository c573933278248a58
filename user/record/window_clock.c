#include "record/window_clock.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"

#define CLOCKS_APART_NS (2 * NS_PER_MICROSECOND)
#define CLOCK_READINGS 5

/* Both clocks at one moment. The thread can lose its CPU between two readings. */
struct window_clock window_clock_now(void)
{
	struct window_clock now;
	int tries = CLOCK_READINGS;

	do {
		now.start_ns = monotonic_ns();
		now.start_realtime_ns = clock_read_ns(CLOCK_REALTIME);
	} while (monotonic_ns() - now.start_ns > CLOCKS_APART_NS && --tries);
	return now;
}

/* Windows meet exactly, unless the wall clock was stepped in between. */
int64_t window_clock_restart(struct window_clock *clock)
{
	struct window_clock now = window_clock_now();
	int64_t passed = now.start_ns - clock->start_ns;
	int64_t shown = now.start_realtime_ns - clock->start_realtime_ns;
	bool stepped = llabs(shown - passed) > (int64_t)NS_PER_SECOND / 10;

	if (stepped)
		log_info("the clock was stepped by %+.1f s",
			 (double)(shown - passed) / NS_PER_SECOND);
	*clock = now;
	return stepped ? passed : shown;
}
