/* Reads what the programs have cost on each CPU, and what they have missed. */
#include <bpf/bpf.h>

#include "base/memory.h"
#include "capture/sampler_state.h"

static struct budget_totals sum_totals(const struct sampler *sampler, size_t event)
{
	struct budget_totals sum = {};

	for (size_t i = event; i < sampler->budget_count; i += sampler->settings.event_count) {
		const volatile struct budget_totals *totals = &sampler->budgets[i].totals;

		sum.spent_ns += totals->spent_ns;
		sum.own_samples += totals->own_samples;
		sum.throttled += totals->throttled;
		sum.skipped += totals->skipped;
	}
	return sum;
}

uint64_t program_recursion_misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	if (!bpf_program__autoload(program) ||
	    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		return 0;
	return info.recursion_misses;
}

static struct budget_totals sum_events(const struct sampler *sampler)
{
	struct budget_totals sum = {};
	/* The kernel counts these by program, and the events that share one have one period. */
	uint64_t misses = program_recursion_misses(sampler->bpf->progs.enter_tracepoint) +
			  program_recursion_misses(sampler->bpf->progs.enter_probe);

	for (size_t event = 0; event < sampler->settings.event_count; event++) {
		struct budget_totals totals = sum_totals(sampler, event);
		uint64_t period = sampler->settings.events[event].counted_period;

		sum.spent_ns += totals.spent_ns;
		sum.own_samples += totals.own_samples;
		sum.throttled += totals.throttled;
		/* These are counted as events, of which a sample takes a period. */
		sum.skipped += period ? (totals.skipped + TAKE_LEAVING(misses, 0)) / period :
					totals.skipped;
	}
	return sum;
}

void sampler_take_overhead(struct sampler *sampler, struct drain *drain)
{
	struct budget_totals now = sum_events(sampler), before = sampler->drained_totals;
	typeof(sampler->bpf->progs) *programs = &sampler->bpf->progs;

	sampler->drained_totals = now;
	drain->overhead = (struct budget_totals){
		.spent_ns = now.spent_ns - before.spent_ns,
		.own_samples = now.own_samples - before.own_samples,
		.throttled = now.throttled - before.throttled,
		.skipped = now.skipped - before.skipped,
	};
	drain->missed_on_new_cpus =
		sampler->control->events_without_scratch - sampler->events_without_scratch;
	sampler->events_without_scratch += drain->missed_on_new_cpus;
	drain->taken += drain_missed(drain);
	drain->lost += drain_missed(drain);

	/* One of them may have been the command's, which brings it into scope. */
	drain->missed_execs = program_recursion_misses(programs->on_exec) - sampler->missed_execs;
	sampler->missed_execs += drain->missed_execs;
	if (drain->missed_execs && sampler->control->launched_pid)
		sampler_add_task(sampler, sampler->control->launched_pid);
}

uint64_t drain_missed(const struct drain *drain)
{
	return drain->overhead.throttled + drain->overhead.skipped + drain->missed_on_new_cpus;
}

uint64_t sampler_overflowing_debt_ns(struct sampler *sampler, size_t event)
{
	uint64_t most = 0;

	for (size_t i = event; i < sampler->budget_count; i += sampler->settings.event_count) {
		const volatile struct budget *budget = &sampler->budgets[i];
		const volatile struct bucket *bucket = &budget->buckets[PRIORITY_USUAL];

		/* Where no program has run since the last call, the debt is out of date. */
		if (bucket->is_overflowing && budget->began_ns != sampler->seen_runs_ns[i])
			most = MAX(most, bucket->debt_ns);
		sampler->seen_runs_ns[i] = budget->began_ns;
	}
	return most;
}
