/*
 * Events that run a program in the thread that causes them: tracepoints and probes. A uprobe's can
 * be preempted, and then run for another thread on the same CPU, so it has no lane of its own.
 */
#pragma once

#include "bpf/budget.h"

/* Estimates of the kernel's part of a hit, which the meter does not see. */
#define UPROBE_TRAP_NS 2500
#define KPROBE_TRAP_NS 100

/*
 * From Linux 6.13 the kernel gives a program one stack for each CPU, even where it can be
 * preempted. One that holds a tail call stays on its thread's stack. This call never runs.
 */
#define STAY_ON_THREAD_STACK(ctx, programs)              \
	do {                                             \
		if (!settings.event_count)               \
			bpf_tail_call(ctx, programs, 0); \
	} while (0)

static __always_inline bool is_traced_here(void)
{
	const struct lane *lane = array_at(&lanes, bpf_get_smp_processor_id());

	return lane && !lane->excluded && current_in_scope(bpf_get_current_task_btf());
}

/* Follows budget_begin(). */
static __always_inline void take_traced_sample(void *ctx, struct budget *budget, bool in_kernel)
{
	__u64 period = settings_of(budget)->counted_period;
	struct workplace place;

	if (!settings.traces_in_pool) {
		if (!find_cpu_workplace(&place))
			return;
	} else if (!claim_workplace(&place)) {
		__sync_fetch_and_add(&budget->totals.skipped, period);
		return;
	}
	place.scratch->is_at_entry = settings_of(budget)->is_at_entry;
	take_sample(ctx, &place, budget, in_kernel, period);
	if (settings.traces_in_pool)
		release_workplace(&place);
}

/*
 * A trap costs the same whoever hits it, in scope or not. It cannot have taken longer than the time
 * since the last hit, which is what measures it in a storm. Follows budget_begin().
 */
VERIFIED_ONCE int charge_trap(struct budget *budget, __u64 usual_ns)
{
	if (!budget)
		return 0;

	__u64 cost =
		smaller(budget->began_ns - smaller(budget->ended_ns, budget->began_ns), usual_ns);

	budget_charge(budget, cost);
	budget->ended_ns = budget->began_ns;
	return 0;
}

/* Two uprobes can stand at one place: those of two threads, or a narrow one and its successor. */
static __always_inline bool is_counting_uprobe(__u32 task)
{
	if (settings.scope == SCOPE_THREADS)
		return !task || task == visible_tid(bpf_get_current_task_btf());
	return !task == !control.uprobes_are_narrow;
}

static __always_inline void take_probe_hit(struct pt_regs *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	struct budget *budget = event_budget(cookie % MAX_EVENTS);
	bool in_kernel = !is_user_mode(ctx);

	if (!control.sampling || !budget ||
	    (!in_kernel && !is_counting_uprobe(cookie >> COOKIE_TASK_SHIFT)))
		return;
	budget_begin(budget);
	charge_trap(budget, in_kernel ? KPROBE_TRAP_NS : UPROBE_TRAP_NS);
	if (is_traced_here() && is_chosen_event(budget))
		take_traced_sample(ctx, budget, in_kernel);
	else
		budget_admit(budget, PRIORITY_USUAL);
}

/* A new process is beyond the reach of uprobes that are tied to its parent's address space. */
static __always_inline void note_fork_for_uprobes(struct task_struct *child)
{
	if (!control.uprobes_are_narrow || control.scope_has_grown ||
	    visible_pid(child) != visible_tid(child) || !is_marked(visible_pid(child)))
		return;
	control.scope_has_grown = true;
	wake_recorder();
}
