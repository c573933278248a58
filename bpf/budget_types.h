/* What each CPU's programs have cost and missed, as the BPF program and user space both see it. */
#pragma once

#include <linux/types.h>

/* settings.budget_share is in these parts of a CPU. */
#define BUDGET_SHARE_SHIFT 16
#define BUDGET_BURST_NS 2000000ULL

/* Sums since the start. */
struct budget_totals {
	/* The programs' time on events that they walked or counted. */
	__u64 spent_ns;
	/* Clock samples left out, because they stood for that time and not for the thread's own. */
	__u64 own_samples;
	/* Samples for which the kernel did not run the program. */
	__u64 throttled;
	__u64 skipped;
};

/* A leaky bucket. Time that the programs take goes in, and the budget's share of all time out. */
struct bucket {
	__u64 debt_ns;
	/* Even with the fewest walks. */
	__u64 is_overflowing;
};

/* A bucket also pays for those of higher priority, and so yields to them. */
enum priority {
	PRIORITY_USUAL,
	/* Under --wall, where waits can be a thousand times as many. */
	PRIORITY_CLOCK,
	PRIORITY_LONG_WAIT,
	PRIORITIES,
};

/* The last time that a perf event ran the program for a thread in scope. */
struct last_overflow {
	__u64 tid;
	__u64 switches;
	__u64 time_ns;
	__u64 event_count;
	__u64 interval_ns;
	__u32 was_throttled;
	/* The kernel's count of the event's overflows since the scheduler's tick. */
	__u32 overflows;
	/* Too little yet to make a sample. */
	__u64 throttled_ns;
	/* When the clock last seemed to have fired without us, and the CPU's count of timers. */
	__u64 skip_ns;
	__u64 timer_interrupts;
};

/* See cgroup_clock.h. */
struct cgroup_clock_state {
	/* The timer's period while that is shorter than the event's, or 0. */
	__u64 first_period_ns;
	/* What is left of the event's period meanwhile. */
	__u64 due_ns;
	/* When switches were last counted. Two counts within @storm_ns make a storm. */
	__u64 switches_ns;
	__u64 storm_ns;
	__u64 storms;
	__u64 is_in_use;
	__u64 has_fired;
};

/* One for each CPU and event. The programs that use it do not interrupt each other. */
struct budget {
	struct budget_totals totals;
	struct bucket buckets[PRIORITIES];
	__u64 began_ns;
	__u64 ended_ns;
	__u32 counted;
	/* Of late: the longest walk, the mean one, and the mean time to count without one. */
	__u32 longest_walk_ns;
	__u64 walk_ns;
	__u64 count_ns;
	/* Our time that the clock is about to charge to the thread. */
	__u64 own_ns;
	/* Of the event at hand. One in 2 to the power of @thinning is walked. */
	__u8 priority;
	__u8 thinning;
	__u8 walks;
	/* Samples in a row whose walks cost more than their period's share. */
	__u8 costly_walks;
	__u8 event;
	__u8 padding[3];
	struct last_overflow last;
	/* When an event was last thinned, or one of many such samples. */
	__u64 costly_ns;
	/* Within the counted period that is under way. */
	__u64 events_passed;
	__u64 chosen_event;
	/* Spent on checks that cannot be thinned, and not yet in the bucket. */
	__u64 unpaid_ns;
	struct cgroup_clock_state cgroup_clock;
	__u64 line_padding[3];
};

_Static_assert(sizeof(struct budget) == 320, "whole cache lines");
