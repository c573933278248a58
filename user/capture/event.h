/* What makes a sample: an event, by perf's name for it, and how often. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/event_types.h"

#define DEFAULT_EVENT "cpu-clock"

struct event {
	/* Not owned. */
	const char *name;
	uint32_t type;
	uint64_t config;
	bool exclude_user;
	bool exclude_kernel;
	/* One of the two is 0. */
	uint64_t frequency;
	uint64_t period;
};

/*
 * Leaves the rate alone. A tracepoint is looked for only when it is attached. Returns 0 or -EINVAL.
 */
int event_parse(const char *name, struct event *event);

/* Of the first name in a @list with commas. */
size_t event_name_length(const char *list);

/* What follows its name: ":u", ":k" or "". */
const char *event_modes(const struct event *event);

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

/* The names of the events that this machine has, for the caller to free. */
char *event_list_available(void);
