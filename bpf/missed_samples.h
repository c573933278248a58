/* Counts the samples of a perf event for which the kernel did not run the program. */
#pragma once

#include "bpf/budget.h"

#define MAX_INTERRUPTS (~0ULL)
#define SKIPS_APART_NS 1000000000

/* A throttled event stands still until the scheduler's next tick. */
static __always_inline void count_throttled(struct budget *budget, bool ran_throughout)
{
	struct last_overflow *last = &budget->last;
	__u64 interval = settings_of(budget)->interval_ns ?: last->interval_ns;
	__u64 gap = budget->began_ns - last->time_ns;

	/* Throttled at every sample so far, it has not shown its pace. */
	if (!interval)
		budget->totals.throttled++;
	if (!interval || gap < interval)
		return;
	last->throttled_ns +=
		ran_throughout ? gap - interval : smaller(gap - interval, settings.jiffy_ns);
	budget->totals.throttled += last->throttled_ns / interval;
	last->throttled_ns %= interval;
}

/*
 * Each time that the timer fires, it is set to the end of the period that is under way. So one that
 * is merely late is due within a period of the last run, and one that is due later fired without
 * us.
 */
static __always_inline __u64 periods_unseen(const struct budget *budget, struct perf_event *event,
					    __u64 period)
{
	if (budget->began_ns - budget->ended_ns < period)
		return 0;

	__s64 unseen_ns = BPF_CORE_READ(event, hw.hrtimer._softexpires) - budget->ended_ns;
	/* It is set a moment after the program ends, which may be in the next period. */
	__u64 moment = period / 8;

	return unseen_ns < (__s64)(period + moment) ? 0 : (unseen_ns - moment) / period;
}

/* Stands still on a CPU without high-resolution timers. */
static __always_inline __u32 timer_interrupts(struct perf_event *event)
{
	if (!bpf_core_field_exists(struct hrtimer_cpu_base, nr_events))
		return 0;
	return BPF_CORE_READ(event, hw.hrtimer.base, cpu_base, nr_events);
}

/*
 * A hypervisor that takes the CPU away before the timer is set looks like a skip, and so does a
 * gap. But a skipped sample had an interrupt. Those are counted only for a while after a seeming
 * skip, so that other samples need not pay for it.
 */
static __always_inline __u64 skipped_by_clock(struct budget *budget, struct perf_event *event,
					      __u64 period, bool is_comparable, bool is_proven)
{
	struct last_overflow *last = &budget->last;
	__u64 unseen = is_comparable ? periods_unseen(budget, event, period) : 0;
	bool is_watched = budget->began_ns - last->skip_ns <= SKIPS_APART_NS;

	if (!unseen && !is_watched)
		return 0;

	__u32 interrupts = timer_interrupts(event) - last->timer_interrupts;

	last->timer_interrupts += interrupts;
	/* The kernel counts overflows from each tick, and so can prove a skip at a higher rate. */
	if (unseen && (is_proven || 2 * period > settings.jiffy_ns))
		last->skip_ns = budget->began_ns;
	return is_watched && (!interrupts || interrupts > unseen) ? unseen : 0;
}

static __always_inline __u64 skipped_by_count(struct last_overflow *last, struct perf_event *event,
					      __u64 period)
{
	__u64 before = last->event_count;

	bpf_core_read(&last->event_count, sizeof(last->event_count), &event->count);
	return larger((last->event_count - before) / period, 1) - 1;
}

/* Whether the program has run for another event on this CPU since this one's last sample. */
static __always_inline bool other_event_came(const struct budget *budget)
{
	for (__u32 event = 0; event < MAX_EVENTS && event < settings.event_count; event++) {
		const struct budget *other = event_budget(event);

		if (other && event != budget->event && other->began_ns > budget->last.time_ns)
			return true;
	}
	return false;
}

/* A sample that falls within the program's run for another event stands for our own time. */
VERIFIED_ONCE int count_skipped(struct budget *budget, __u64 skipped)
{
	if (!budget)
		return 0;
	if (settings.event_mask && !settings_of(budget)->counted_period && other_event_came(budget))
		budget->totals.own_samples += skipped;
	else
		budget->totals.skipped += skipped;
	return 0;
}

/*
 * The kernel skips the program on a CPU that is inside a BPF map call or another tracing program.
 * Whose samples those were is known only if one thread ran from the last sample to this one, which
 * is what this returns. Follows budget_begin().
 */
VERIFIED_ONCE int count_missed_samples(struct budget *budget, __u64 event_address, __u64 period)
{
	if (!budget || !period)
		return false;

	struct perf_event *event = (void *)event_address;
	struct task_struct *task = bpf_get_current_task_btf();
	struct last_overflow *last = &budget->last;
	__u64 switches = task->nvcsw + task->nivcsw, skipped = 0;
	__u64 overflows =
		settings_of(budget)->counted_period ? 0 : BPF_CORE_READ(event, hw.interrupts);
	/* Proof that none was skipped, which the CPU's other timers do not blur. */
	bool is_next = overflows == last->overflows + 1ULL;
	bool ran_throughout = last->tid == (__u32)task->pid && last->switches == switches;

	if (settings_of(budget)->missed_by == MISSED_BY_COUNT)
		skipped = skipped_by_count(last, event, period);
	else if (settings_of(budget)->missed_by == MISSED_BY_CLOCK)
		skipped = skipped_by_clock(budget, event, period,
					   ran_throughout && !last->was_throttled && !is_next,
					   overflows > 1 && overflows != MAX_INTERRUPTS);
	if (last->was_throttled) {
		count_throttled(budget, ran_throughout);
	} else if (ran_throughout) {
		if (skipped)
			count_skipped(budget, skipped);
		last->interval_ns = budget->began_ns - last->time_ns;
	}
	last->tid = task->pid;
	last->switches = switches;
	last->time_ns = budget->began_ns;
	last->was_throttled = overflows == MAX_INTERRUPTS;
	last->overflows = overflows;
	return ran_throughout;
}

static __always_inline __u64 event_of(void *ctx)
{
	return (__u64)BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, event);
}
