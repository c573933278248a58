/* The events of one recording, as the BPF program and user space both see them. */
#pragma once

#include <linux/types.h>

/* A power of two. An event is known by its place in the list, which is its attachments' cookie. */
#define MAX_EVENTS 8
/* A narrow uprobe's cookie also has the task that it is tied to. */
#define COOKIE_TASK_SHIFT 32
#define POOLED_LANES_PER_CPU 4
#define MOST_BRANCHES 64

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
	__u8 is_clock;
	/* It comes at the first instruction of a user function. */
	__u8 is_at_entry;
	__u8 has_branches;
	__u8 padding;
};

/* The kernel wants another type of program for each. */
enum event_program {
	PROGRAM_OF_PERF_EVENTS,
	PROGRAM_OF_TRACEPOINTS,
	PROGRAM_OF_PROBES,
};

/* As struct perf_branch_entry. */
struct branch_record {
	__u64 from;
	__u64 to;
	__u64 flags;
};

/* Those of the sample at hand that are yet to be counted. */
struct branch_records {
	__u64 count;
	struct branch_record branches[MOST_BRANCHES];
};
