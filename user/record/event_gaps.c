#include "record/event_gaps.h"

#include "base/clock.h"
#include "base/memory.h"

#define CHECK_INTERVAL_NS (10 * NS_PER_MILLISECOND)
#define RISES_BEFORE_GAP 2
#define RETRY_NS (5 * NS_PER_SECOND)

static void count_time_off(struct event_gaps *gaps)
{
	uint64_t now = monotonic_ns();

	gaps->unreported_ns += now - TAKE_LEAVING(gaps->checked_ns, now);
}

uint64_t event_gaps_check(struct event_gaps *gaps, const struct record_options *options,
			  struct sampler *sampler, struct cpu_events *events)
{
	uint64_t now = monotonic_ns();
	uint64_t due = gaps->off_until_ns ?: gaps->checked_ns + CHECK_INTERVAL_NS;

	/* Waits would be left open. The BPF program sums them up instead: see depart(). */
	if (options->mode != MODE_EVENT)
		return UINT64_MAX;
	if (now < due && (gaps->off_until_ns || gaps->debt_ns))
		return due;
	if (gaps->off_until_ns) {
		gaps->off_until_ns = cpu_events_switch(events, true) ? now + RETRY_NS : 0;
		count_time_off(gaps);
		return now;
	}

	uint64_t before = TAKE_LEAVING(gaps->debt_ns, sampler_overflowing_debt_ns(sampler));

	gaps->checked_ns = now;
	if (!gaps->debt_ns)
		return UINT64_MAX;
	/* A short burst is over before a gap could begin, and keeps its exact totals. */
	gaps->rises = before && gaps->debt_ns > before ? gaps->rises + 1 : 0;
	if (gaps->rises == RISES_BEFORE_GAP) {
		gaps->off_until_ns = now + gaps->debt_ns * 100 / options->max_overhead;
		gaps->debt_ns = 0;
		cpu_events_switch(events, false);
	}
	return now;
}

uint64_t event_gaps_take_ns(struct event_gaps *gaps)
{
	if (gaps->off_until_ns)
		count_time_off(gaps);
	return TAKE_LEAVING(gaps->unreported_ns, 0);
}
