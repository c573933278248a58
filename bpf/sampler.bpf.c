/* The entry points of the BPF program. */
#include "bpf/branches.h"
#include "bpf/cgroup_clock.h"
#include "bpf/entries.h"
#include "bpf/first_waits.h"
#include "bpf/kernel_names.h"
#include "bpf/memory_calls.h"
#include "bpf/missed_samples.h"
#include "bpf/process_lives.h"
#include "bpf/traced_events.h"

#include <linux/bpf_perf_event.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct settings settings = {};
struct control control = {};

static __always_inline void announce_code(const struct workplace *place, struct task_struct *task,
					  __u64 address, bool is_just_mapped)
{
	enter(place);
	place->scratch->task = task;
	/* Or capture_admitted() would take the last key for this task's. */
	place->scratch->key.is_thinned = false;
	vma_cursor_reset(&place->scratch->vmas, task->mm);
	if (is_just_mapped)
		announce_mapped_file(place->scratch, address);
	else
		locate_code(place->scratch, address);
	leave(place);
}

static __always_inline struct budget *budget_of_attachment(void *ctx)
{
	return event_budget(settings.event_mask ? bpf_get_attach_cookie(ctx) : 0);
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct workplace place;
	struct budget *budget;

	if ((settings.has_cgroup_clock && !ends_a_period()) ||
	    !current_in_scope(bpf_get_current_task_btf()) || !find_cpu_workplace(&place) ||
	    !(budget = budget_of_attachment(ctx)))
		return 0;
	budget_begin(budget);

	const volatile struct event_settings *event = settings_of(budget);
	/* Under --wall, all of a thread's time is to be counted, and wall_weight() sees to that. */
	bool is_cpu_time = event->is_clock && !settings.waits;
	/* The kernel goes on telling a timer's first period, whatever it is changed to. */
	__u64 kernels_period = event->is_clock ? event->interval_ns : ctx->sample_period;
	bool ran_throughout =
		!settings.waits && count_missed_samples(budget, event_of(ctx), kernels_period);
	__u64 period = event->counted_period ?: kernels_period;

	if (!is_chosen_event(budget) ||
	    (is_cpu_time && ran_throughout && is_own_sample(budget, event->interval_ns)))
		return 0;
	take_sample(ctx, &place, budget, !is_user_mode(&ctx->regs),
		    settings.waits ? wall_weight(place.scratch, period) : period);
	if (settings.has_branches && event->has_branches)
		take_branches(ctx, &place, budget);
	if (is_cpu_time) {
		note_own_time(budget, event->interval_ns);
		note_costly_walks(budget, place.scratch);
	}
	return 0;
}

/*
 * Stands in for on_sample() where only waits are recorded. A script's first wait may be its only
 * one, so its interpreter's library must be announced before that.
 */
SEC("perf_event")
int on_discovery_tick(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct workplace place;

	if (is_user_mode(&ctx->regs) && current_in_scope(task) && visible_tid(task) &&
	    find_cpu_workplace(&place))
		announce_code(&place, task, instruction_pointer(&ctx->regs), false);
	return 0;
}

/* Returning 0 would hide the event from every other user of the tracepoint. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	struct budget *budget;

	STAY_ON_THREAD_STACK(ctx, &tracepoint_walkers);
	if (!control.sampling || !is_traced_here() || !(budget = budget_of_attachment(ctx)) ||
	    !is_chosen_event(budget))
		return 1;
	budget_begin(budget);
	take_traced_sample(ctx, budget, true);
	return 1;
}

/* Uprobes too. */
SEC("kprobe")
int on_probe(struct pt_regs *ctx)
{
	STAY_ON_THREAD_STACK(ctx, &probe_walkers);
	take_probe_hit(ctx);
	return 0;
}

/* The thread that leaves the CPU is still the current one. */
SEC("raw_tp")
int on_switch(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct workplace place;
	struct budget *budget;

	if (!control.sampling || !find_cpu_workplace(&place))
		return 0;

	if (settings.first_waits && control.listing)
		begin_unlisted_wait(&place, ctx->args[2]);

	bool dies = task->__state & TASK_DEAD;
	bool begins = !dies && current_may_wait(task, place.lane);

	place.scratch->running_since_ns = 0;
	if ((!begins && !dies && !find_wait(ctx->args[2])) || !(budget = cpu_budget()))
		return 0;
	budget_begin(budget);
	enter(&place);

	enum departure departure = DEPARTURE_UNTIMED;

	if (settings.min_waker_ns && dies)
		forget_timeout(&place, ctx->args[1]);
	place.scratch->key.state = leaving_state(ctx, task);
	if (begins || dies)
		departure = depart(place.lane, place.scratch, budget, ctx->args[1], dies);
	if (departure != DEPARTURE_UNTIMED) {
		capture_admitted(ctx, place.scratch, budget, true);
		place.scratch->key.state =
			departure == DEPARTURE_PAUSED ? STATE_WAITING : leaving_state(ctx, task);
		if (settings.min_waker_ns)
			prepare_for_waker(&place, ctx->args[1], budget->began_ns);
		begin_wait(place.lane, place.scratch, ctx->args[1], budget->began_ns, false);
	}

	bool arrives = arrive(place.lane, place.scratch, ctx->args[2], budget->began_ns);

	leave(&place);
	if (arrives || departure != DEPARTURE_UNTIMED)
		budget_end(budget);
	return 0;
}

/* The current thread is the waker. Interrupts are off, unless it wakes itself. */
SEC("raw_tp")
int on_waking(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = ctx->args[0];
	struct wait *wait = find_wait(task);
	struct workplace place;
	struct budget *budget;

	if (!wait || !control.sampling || task == bpf_get_current_task() ||
	    !find_cpu_workplace(&place))
		return 0;
	place.scratch->stack_address = (__u64)ctx;

	enum waking waking = note_waking(place.scratch, wait, task);
	struct timeout *timeout = waking == WAKING_ENDS_TIMEOUTS ? find_timeout(task) : NULL;

	if ((waking != WAKING_ENDS_WAIT && !timeout) || !(budget = cpu_budget()))
		return 0;
	budget_begin(budget);
	enter(&place);
	count_waking(ctx, &place, budget, wait, timeout);
	leave(&place);
	budget_end(budget);
	return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *ctx)
{
	struct wait *wait = may_have_wait(ctx->args[0]) ? find_wait(ctx->args[0]) : NULL;

	if (wait && !wait->woken_ns && wait->key.state != STATE_WAITING)
		wait->woken_ns = bpf_ktime_get_ns();
	return 0;
}

/* Until it first runs, a new task stands in the same call as the current one, which made it. */
SEC("raw_tp")
int on_first_wakeup(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 child = ctx->args[0];
	struct workplace place;
	struct budget *budget;

	if (!control.sampling || settings.scope == SCOPE_THREADS || !find_cpu_workplace(&place) ||
	    !current_may_wait(bpf_get_current_task_btf(), place.lane) || !(budget = cpu_budget()))
		return 0;
	budget_begin(budget);
	/* Over budget or not, it is counted: that costs little beside making a task. */
	budget_admit(budget, PRIORITY_USUAL);
	enter(&place);
	capture_admitted(ctx, place.scratch, budget, false);
	place.scratch->key.pid = visible_pid((void *)child);
	place.scratch->key.tid = visible_tid((void *)child);
	place.scratch->key.state = STATE_RUNNABLE;
	begin_wait(place.lane, place.scratch, child, budget->began_ns, false);
	leave(&place);
	budget_end(budget);
	return 0;
}

static __always_inline int search_turn(struct scratch *scratch)
{
	return search_mapping(scratch) != PHASE_SEARCH_RUNTIMES;
}
DEFINE_LOOP(search_turn)

/* Announces the files in scope that could hold a runtime, so that it is ready before sampling. */
SEC("iter/task")
int find_runtimes(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct workplace place;

	if (task && borrows_cgroup_clock() && task_is_chosen(task) && !task_is_under_cgroup(task))
		give_up_cgroup_clock();
	if (!task || (task->pid != task->tgid && settings.scope != SCOPE_THREADS) ||
	    without_user_stack(task) != WALK_GOES_ON ||
	    !(task_in_scope(task) || visible_pid(task) == control.launched_pid) ||
	    !find_workplace(&place, settings.recorder_lane))
		return 0;
	enter(&place);
	aim_walk(place.scratch, task);
	/* The command waits in the C library, which is small but will be in all of its stacks. */
	if (visible_pid(task) == control.launched_pid)
		locate_code(place.scratch, instruction_pointer((void *)bpf_task_pt_regs(task)));
	begin_search(place.scratch, PHASE_DONE);
	place.scratch->cursor.searches_left = UNHURRIED_SEARCH_LIMIT;
	/* Its samples are rare, so its table would otherwise come at any time. */
	locate_code(place.scratch, (__u64)BPF_CORE_READ(task, mm, context.vdso));
	search_turn_loop(place.scratch, UNHURRIED_SEARCH_LIMIT);
	leave(&place);
	return 0;
}

/* Writes a byte for each thread that it takes, so that the recorder can read at its own pace. */
SEC("iter.s/task")
int find_first_waits(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct workplace place;
	const char taken = 1;

	if (!task || !task_in_scope(task) || !find_workplace(&place, settings.recorder_lane))
		return 0;

	const struct lane *last_cpu = array_at(&lanes, task->wake_cpu);

	if (!last_cpu || last_cpu->excluded)
		return 0;
	enter(&place);
	if (begin_first_wait(place.lane, place.scratch, task))
		bpf_seq_write(ctx->meta->seq, &taken, sizeof(taken));
	leave(&place);
	return 0;
}

/* Run by the recorder. */
SEC("raw_tp")
int start(void *ctx)
{
	control.start_ns = bpf_ktime_get_ns();
	fence();
	control.listing = settings.first_waits;
	/* A switch that sees these two in the other order counts as one from before the start. */
	fence();
	control.sampling = true;
	return 0;
}

/* Run by the recorder, which passes a sweep_kind. Returns whether it is done. */
SEC("raw_tp")
int sweep(struct bpf_raw_tracepoint_args *ctx)
{
	struct workplace place;

	if (!find_workplace(&place, settings.recorder_lane))
		return true;
	if (!control.sweep_ns)
		control.sweep_ns = bpf_ktime_get_ns();

	struct sweep sweep = { place.lane, place.scratch, control.sweep_ns,
			       ctx->args[0] == SWEEP_ENDS_RECORDING,
			       settings.min_waker_ns && ctx->args[0] == SWEEP_WITHIN_WINDOW };

	enter(&place);
	if (settings.memory.capacity)
		sweep_held_pages(&sweep, ctx->args[0] != SWEEP_WITHIN_WINDOW);
	else
		bpf_for_each_map_elem(&waits, sweep_task, &sweep, 0);
	leave(&place);
	if (!sweep.paused)
		control.sweep_ns = 0;
	return !sweep.paused;
}

/*
 * Not at sched_process_fork: from Linux 7.0 a program there can be preempted, and the CPU's other
 * forks then go unseen. Here interrupts are off.
 */
SEC("raw_tp/sched_wakeup_new")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)ctx->args[0];

	if (settings.scope == SCOPE_PROCESSES || settings.scope == SCOPE_THREADS)
		scope_follow_fork(parent, child);
	if (settings.waits && remembers_bystanders())
		forget_bystander(ctx->args[0]);
	/* clone3() can start it in any cgroup. */
	if (borrows_cgroup_clock() && BPF_CORE_READ(child, cgroups) != parent->cgroups &&
	    current_in_scope(parent))
		give_up_cgroup_clock();
	if (settings.has_probes)
		note_fork_for_uprobes(child);
	if (settings.processes)
		announce_fork(parent, child);
	return 0;
}

/*
 * Announces the program now: by its first sample it may be deleted, and about to end. Where the
 * pool has no lane free, that is left to the sample.
 */
SEC("raw_tp/sched_process_exec")
int on_exec(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task);
	struct workplace place;

	if (pid == control.launched_pid)
		set_mark(pid, true);
	if (!pid || !current_in_scope(task))
		return 0;
	if (borrows_cgroup_clock() && bpf_current_task_under_cgroup(&scope_cgroup, 0) != 1)
		give_up_cgroup_clock();
	if (claim_workplace(&place)) {
		announce_code(&place, task, task->mm->start_code, true);
		release_workplace(&place);
	}
	if (settings.processes)
		announce_program(task, PROCESS_EXECUTED);
	return 0;
}

/*
 * Run once by the recorder, to learn its PID namespace and root. It passes an address in its code,
 * and gets back whether this kernel's VMA tree reads as expected.
 */
SEC("raw_tp")
int calibrate(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch = array_at(&scratches, 0);
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (!scratch)
		return false;
	control.pid_level = BPF_CORE_READ(pid, level);

	struct upid *number = pid_at_level(pid, control.pid_level);

	control.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	control.root = root_key(task);
	vma_cursor_reset(&scratch->vmas, task->mm);
	return vma_find(&scratch->vmas, ctx->args[0]) && scratch->vmas.flags & VM_EXEC;
}
