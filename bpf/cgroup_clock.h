/*
 * A clock that runs only while a cgroup has the CPU, and so interrupts nobody else. The recorder
 * chooses for each CPU between it and the clock of all tasks, by what these programs tell it.
 */
#pragma once

#include "bpf/budget.h"

static __always_inline void ask_for_clock_review(void)
{
	fence();
	control.clocks_need_review = true;
	wake_recorder();
}

/* Runs after so many switches between any two cgroups, each of which that clock makes dearer. */
SEC("perf_event")
int on_cgroup_switches(void *ctx)
{
	struct budget *budget = cpu_budget();

	if (!budget)
		return 0;

	struct cgroup_clock_state *clock = &budget->cgroup_clock;
	__u64 now = bpf_ktime_get_ns();

	if (now - clock->switches_ns < clock->storm_ns) {
		clock->storms++;
		if (clock->is_in_use)
			ask_for_clock_review();
	}
	clock->switches_ns = now;
	return 0;
}

/*
 * The timer keeps its short first period until the recorder has changed it. Any thread in the
 * cgroup must end that period. Or those out of scope would go on being interrupted at its pace, and
 * the next one in scope would have too high a chance of a sample.
 */
static __always_inline bool ends_a_period(void)
{
	struct budget *budget = cpu_budget();

	if (!budget)
		return false;

	struct cgroup_clock_state *clock = &budget->cgroup_clock;

	if (!clock->first_period_ns)
		return true;
	if (clock->due_ns > clock->first_period_ns) {
		clock->due_ns -= clock->first_period_ns;
		return false;
	}
	clock->due_ns += settings_of(budget)->interval_ns - clock->first_period_ns;
	clock->has_fired = true;
	ask_for_clock_review();
	return true;
}

/* For a scope of processes, which may use the clock of the cgroup that they happen to be in. */
static __always_inline bool borrows_cgroup_clock(void)
{
	return settings.scope == SCOPE_PROCESSES && settings.has_cgroup_clock;
}

static __always_inline void give_up_cgroup_clock(void)
{
	if (control.scope_left_cgroup)
		return;
	control.scope_left_cgroup = true;
	ask_for_clock_review();
}

/* Interrupts are off. */
SEC("raw_tp/cgroup_attach_task")
int on_cgroup_move(struct bpf_raw_tracepoint_args *ctx)
{
	if (task_is_chosen((void *)ctx->args[2]))
		give_up_cgroup_clock();
	return 0;
}
