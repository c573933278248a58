/*
 * One CPU's clock that runs only while a cgroup has that CPU, and so interrupts nobody else. It
 * adds to the cost of each switch between cgroups, so it is not always the cheaper one.
 */
#pragma once

#include "capture/attachment.h"
#include "capture/event.h"
#include "capture/sampler.h"

struct cgroup_clock {
	struct attachment timer;
	struct attachment switches;
	/* Shared with the BPF program. NULL while the clock is closed. */
	struct budget *budget;
	uint64_t period_ns;
	/* 0 once the timer has @period_ns. */
	uint64_t first_period_ns;
	uint64_t storms;
	uint64_t avoid_until_ns;
};

/* Opens @event disabled, or leaves @clock closed, which is all zeroes. */
int cgroup_clock_init(struct cgroup_clock *clock, const struct event *event, int cgroup_fd, int cpu,
		      struct sampler *sampler);
void cgroup_clock_deinit(struct cgroup_clock *clock);

/* Does what the BPF program has asked for. Returns whether the clock is the one to use. */
bool cgroup_clock_review(struct cgroup_clock *clock, uint64_t now);

bool cgroup_clock_is_in_use(const struct cgroup_clock *clock);
/* To be called while neither this clock nor the CPU's other one is enabled. */
void cgroup_clock_set_in_use(struct cgroup_clock *clock, bool in_use);

/* Whether the BPF program has asked for a review since the last call. */
bool cgroup_clocks_need_review(struct sampler *sampler);
/* Whether a process in scope may be outside the cgroup. */
bool cgroup_clocks_miss_scope(const struct sampler *sampler);
