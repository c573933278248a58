/* A recording's events, attached on each CPU, also on those that come online later. */
#pragma once

#include "base/cpu_list.h"
#include "capture/event.h"
#include "capture/sampler.h"

struct cpu_events;

/* Whatever these point to must outlive the events. */
struct cpu_events_options {
	const struct event *events;
	size_t count;
	/* NULL for all. */
	const struct cpu_list *cpus;
	bool sample_idle;
	/* An stb_ds array of the threads or processes that are all of the scope so far, or NULL. */
	const pid_t *tasks;
};

/* Opens them disabled. Words its failure. */
int cpu_events_create(const struct cpu_events_options *options, struct sampler *sampler,
		      struct cpu_events **result);
void cpu_events_destroy(struct cpu_events *events);

/* Probes cost from when they are attached, so this is left to the last. Words its failure. */
int cpu_events_attach_traced(struct cpu_events *events);
/* To be called when the sampler wakes the recorder. Widens uprobes once a fork needs it. */
void cpu_events_follow_forks(struct cpu_events *events);

/*
 * For a recording whose one event is the clock: from now on it runs only for this cgroup, on the
 * CPUs where that is cheaper. The first call can take an RCU grace period.
 */
void cpu_events_narrow_clock(struct cpu_events *events, int cgroup_fd);
/* To be called when the sampler wakes the recorder, and at the time that the second gives. */
void cpu_events_review_clocks(struct cpu_events *events);
uint64_t cpu_events_next_review_ns(const struct cpu_events *events);

/* For those that are not traced. */
void cpu_events_enable(struct cpu_events *events, bool enabled);
/* For one event. Also takes the program off a traced one, which is slow. Words its failure. */
int cpu_events_switch(struct cpu_events *events, size_t event, bool on);

/* Readable when cpu_events_follow_hotplug() has work; -1 where the kernel sends no such news. */
int cpu_events_poll_fd(const struct cpu_events *events);
void cpu_events_follow_hotplug(struct cpu_events *events);
/* To be called now and then. A suspend takes CPUs offline and back, and sends no such news. */
void cpu_events_follow_suspend(struct cpu_events *events);
