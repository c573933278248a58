/* The events of one recording, as the BPF program and user space both see them. */
#pragma once

#include <linux/types.h>

/* A power of two. An event is known by its place in the list, which is its attachments' cookie. */
#define MAX_EVENTS 8

/* What shows that the kernel skipped a perf event's samples. */
enum missed_by {
	MISSED_BY_NOTHING,
	MISSED_BY_CLOCK,
	MISSED_BY_COUNT,
};

struct event_settings {
	/* If not 0, the program runs for every event and samples one in this many. */
	__u64 counted_period;
	/* Between two samples of an event that is paced by time, or 0. */
	__u64 interval_ns;
	__u32 missed_by;
	__u32 is_clock;
};

/* The kernel wants another type of program for each. */
enum event_program {
	PROGRAM_OF_PERF_EVENTS,
	PROGRAM_OF_TRACEPOINTS,
	EVENT_PROGRAMS,
};
