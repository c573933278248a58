/* Switches an event off for a while where even counting it passes the budget. */
#pragma once

#include "capture/cpu_events.h"
#include "record/options.h"

/* Zeroed, the event is on. */
struct event_gap {
	uint64_t checked_ns;
	/* The debt then, and at how many checks in a row it had risen. */
	uint64_t debt_ns;
	unsigned int rises;
	bool has_overflowed;
	/* 0 while the event is on. */
	uint64_t off_until_ns;
	uint64_t unreported_ns;
};

struct event_gaps {
	struct event_gap events[MAX_EVENTS];
};

/* To be called when the sampler wakes the recorder, and at the time that it returns. */
uint64_t event_gaps_check(struct event_gaps *gaps, const struct record_options *options,
			  struct sampler *sampler, struct cpu_events *events);

/* How long each event has been off since the last call. */
void event_gaps_take(struct event_gaps *gaps, uint64_t gaps_ns[static MAX_EVENTS]);
