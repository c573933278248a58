#include "record/event_gaps.h"

#include "base/clock.h"
#include "base/memory.h"

#define CHECK_INTERVAL_NS (10 * NS_PER_MILLISECOND)
/* Only the start of an overflow wakes the recorder, and a storm can pause within one. */
#define RECHECK_INTERVAL_NS NS_PER_SECOND
#define RISES_BEFORE_GAP 2
#define RETRY_NS (5 * NS_PER_SECOND)

static void count_time_off(struct event_gap *gap)
{
	uint64_t now = monotonic_ns();

	gap->unreported_ns += now - TAKE_LEAVING(gap->checked_ns, now);
}

static uint64_t check_event(struct event_gap *gap, size_t event,
			    const struct record_options *options, struct sampler *sampler,
			    struct cpu_events *events)
{
	uint64_t now = monotonic_ns();
	uint64_t due = gap->off_until_ns ?: gap->checked_ns + CHECK_INTERVAL_NS;

	if (now < due && (gap->off_until_ns || gap->debt_ns))
		return due;
	if (gap->off_until_ns) {
		gap->off_until_ns = cpu_events_switch(events, event, true) ? now + RETRY_NS : 0;
		count_time_off(gap);
		return now;
	}

	uint64_t before = TAKE_LEAVING(gap->debt_ns, sampler_overflowing_debt_ns(sampler, event));

	gap->checked_ns = now;
	if (!gap->debt_ns)
		return gap->has_overflowed ? now + RECHECK_INTERVAL_NS : UINT64_MAX;
	gap->has_overflowed = true;
	/* A short burst is over before a gap could begin, and keeps its exact totals. */
	gap->rises = before && gap->debt_ns > before ? gap->rises + 1 : 0;
	if (gap->rises == RISES_BEFORE_GAP) {
		double percent = options->max_overhead / options->event_count;

		cpu_events_switch(events, event, false);
		/* It goes on trapping, unseen, while the kernel waits to remove it. */
		if (event_is_uprobe(&options->events[event]))
			gap->debt_ns += monotonic_ns() - now;
		gap->off_until_ns = now + gap->debt_ns * 100 / percent;
		gap->debt_ns = 0;
	}
	return now;
}

uint64_t event_gaps_check(struct event_gaps *gaps, const struct record_options *options,
			  struct sampler *sampler, struct cpu_events *events)
{
	uint64_t next_ns = UINT64_MAX;

	/* Waits would be left open. The BPF program sums them up instead: see depart(). */
	for (size_t i = 0; i < options->event_count && options->mode == MODE_EVENT; i++) {
		uint64_t due_ns = check_event(&gaps->events[i], i, options, sampler, events);

		next_ns = MIN(next_ns, due_ns);
	}
	return next_ns;
}

void event_gaps_take(struct event_gaps *gaps, uint64_t gaps_ns[static MAX_EVENTS])
{
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		struct event_gap *gap = &gaps->events[i];

		if (gap->off_until_ns)
			count_time_off(gap);
		gaps_ns[i] = TAKE_LEAVING(gap->unreported_ns, 0);
	}
}
