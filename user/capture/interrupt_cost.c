#include "capture/interrupt_cost.h"

#include <linux/perf_event.h>

#include "base/clock.h"
#include "base/memory.h"
#include "capture/perf_event.h"

#define PERIOD_NS (250 * NS_PER_MICROSECOND)
#define PERIODS 15
/* The longer gaps also hold a scheduler's tick, or another task's turn. */
#define TELLING_RANK (PERIODS / 3)

/* The longest that the thread stands still in a period of its own running. */
static uint64_t longest_gap_ns(void)
{
	uint64_t last = monotonic_ns(), start = last, longest = 0;

	while (last - start - longest < PERIOD_NS) {
		uint64_t now = monotonic_ns();

		longest = MAX(longest, now - last);
		last = now;
	}
	return longest;
}

static int compare_gaps(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

uint64_t interrupt_cost_ns(uint64_t harmless_ns)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
	};
	AUTO_CLOSE int timer = perf_event_open(attributes, 0, -1, 0);
	uint64_t gaps[PERIODS];

	if (timer < 0)
		return 0;
	for (size_t i = 0, harmless = 0; i < PERIODS; i++) {
		gaps[i] = longest_gap_ns();
		if (gaps[i] <= harmless_ns && ++harmless > TELLING_RANK)
			return 0;
	}
	qsort(gaps, PERIODS, sizeof(*gaps), compare_gaps);
	return gaps[TELLING_RANK];
}
