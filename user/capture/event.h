/* What makes a sample: an event, by perf's name for it, and how often. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/probe.h"
#include "bpf/event_types.h"

#define DEFAULT_EVENT "cpu-clock"
/* As in perf, where branches are recorded. */
#define DEFAULT_BRANCH_EVENT "cycles"

struct probe_file {
	/* Opened with O_PATH, so that closing it asks no filesystem. */
	int fd;
	struct probe_finding finding;
};

struct event {
	/* Not owned. */
	const char *name;
	uint32_t type;
	uint64_t config, config1, config2;
	/* PERF_SAMPLE_BRANCH_ bits, or 0. */
	uint64_t branch_filter;
	/* A probe has no @type. A uprobe's @file is set before it is attached. */
	enum probe_kind probe;
	struct probe_file *file;
	bool name_has_modes;
	bool exclude_user;
	bool exclude_kernel;
	/* One of the two is 0. */
	uint64_t frequency;
	uint64_t period;
};

/*
 * Leaves the rate alone. A tracepoint or probe is looked for only when it is attached. Returns 0,
 * -ENOENT for a name of no known form, or -EINVAL having said what is wrong.
 */
int event_parse(const char *name, struct event *event);

/* Of the first name in a @list with commas. */
size_t event_name_length(const char *list);

/* What follows its name: ":u", ":k" or "". */
const char *event_modes(const struct event *event);

/* The parts of a probe's name: the file, for the caller to free, and what follows it. */
char *event_probe_file(const struct event *event);
const char *event_probe_name(const struct event *event);

static inline bool event_is_uprobe(const struct event *event)
{
	return event->probe == PROBE_FUNCTION || event->probe == PROBE_USDT;
}

/* Whether a PMU counts it. */
bool event_is_hardware(const struct event *event);

enum event_program event_program(const struct event *event);

/* Whether one attachment serves all CPUs, and runs the program even while it is disabled. */
static inline bool event_is_traced(const struct event *event)
{
	return event_program(event) != PROGRAM_OF_PERF_EVENTS;
}

/* Whether the kernel passes through its own code for each one. */
bool event_comes_one_by_one(const struct event *event);

/* Whether its weights are nanoseconds of CPU time. */
bool event_is_clock(const struct event *event);

/*
 * Its period if the BPF program counts it out, or 0 if the kernel does. The kernel's count is of
 * all tasks on a CPU, so it charges a scope for the events of others.
 */
uint64_t event_counted_period(const struct event *event);

/* The time between two samples, or 0 where it is not paced by time. */
uint64_t event_interval_ns(const struct event *event);

/*
 * Sets the rate where none was asked for, and lowers it, with a warning, to what the kernel allows
 * and the machine bears.
 */
void event_settle_rate(struct event *event, uint64_t default_frequency);

/* Opens it, disabled, for all tasks on @cpu. Returns the descriptor or a negative errno. */
int event_open(const struct event *event, int cpu, bool sample_idle);
/* The same with a @period that the kernel counts, and for one cgroup unless @cgroup_fd is -1. */
int event_open_with_period(const struct event *event, int cpu, uint64_t period, int cgroup_fd);

/* The names of the events that this machine has, for the caller to free. */
char *event_list_available(void);
