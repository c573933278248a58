/* Switches an event off for a while where even counting it passes the budget. */
#pragma once

#include "capture/cpu_events.h"
#include "record/options.h"

/* Zeroed, the event is on. */
struct event_gaps {
	uint64_t checked_ns;
	/* The debt then, and at how many checks in a row it had risen. */
	uint64_t debt_ns;
	unsigned int rises;
	/* 0 while the event is on. */
	uint64_t off_until_ns;
	uint64_t unreported_ns;
};

/* To be called when the sampler wakes the recorder, and at the time that it returns. */
uint64_t event_gaps_check(struct event_gaps *gaps, const struct record_options *options,
			  struct sampler *sampler, struct cpu_events *events);

/* How long the event has been off since the last call. */
uint64_t event_gaps_take_ns(struct event_gaps *gaps);
