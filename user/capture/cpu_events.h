/* One perf event on each CPU, also on those that come online later. */
#pragma once

#include "base/cpu_list.h"
#include "capture/event.h"

struct cpu_events;

/* Opens them disabled. @cpus is NULL for all, and must outlive the result. Words its failure. */
int cpu_events_create(const struct event *event, const struct cpu_list *cpus, bool sample_idle,
		      int program_fd, struct cpu_events **result);
void cpu_events_destroy(struct cpu_events *events);

void cpu_events_enable(struct cpu_events *events, bool enabled);
/* Unlike the above, also takes the program off a tracepoint, which is slow. Words its failure. */
int cpu_events_switch(struct cpu_events *events, bool on);

/* Readable when cpu_events_follow_hotplug() has work; -1 where the kernel sends no such news. */
int cpu_events_poll_fd(const struct cpu_events *events);
void cpu_events_follow_hotplug(struct cpu_events *events);
/* To be called now and then. A suspend takes CPUs offline and back, and sends no such news. */
void cpu_events_follow_suspend(struct cpu_events *events);
