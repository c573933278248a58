/* The entry points of the BPF program. */
#include "bpf/entries.h"
#include "bpf/first_waits.h"

#include <linux/bpf_perf_event.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct settings settings = {};
struct control control = {};

static __always_inline void announce_code(struct task_struct *task, __u64 address,
					  enum context context)
{
	struct workplace place;

	if (!find_cpu_workplace(&place, context))
		return;
	enter(&place);
	place.scratch->task = task;
	vma_cursor_reset(&place.scratch->vmas, task->mm);
	locate_code(place.scratch, address);
	leave(&place);
}

/* Chosen at random within each period: a fixed stride falls in step with events that take turns. */
static __always_inline bool is_chosen_event(struct scratch *scratch)
{
	if (settings.counted_period == 1)
		return true;
	if (!scratch->events_passed) {
		__u64 random = (__u64)bpf_get_prandom_u32() << 32;

		scratch->chosen_event = (random | bpf_get_prandom_u32()) % settings.counted_period;
	}

	bool is_chosen = scratch->events_passed == scratch->chosen_event;

	if (++scratch->events_passed == settings.counted_period)
		scratch->events_passed = 0;
	return is_chosen;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct workplace place;

	if (!current_in_scope(bpf_get_current_task_btf()) ||
	    !find_cpu_workplace(&place, CONTEXT_SAMPLE) ||
	    (settings.counted_period && !is_chosen_event(place.scratch)))
		return 0;

	__u64 period = settings.counted_period ? settings.counted_period : ctx->sample_period;

	take_sample(ctx, &place, !is_user_mode(&ctx->regs),
		    settings.waits ? wall_weight(period) : period);
	return 0;
}

/*
 * Stands in for on_sample() where only waits are recorded. A script's first wait may be its only
 * one, so its interpreter's library must be announced before that.
 */
SEC("perf_event")
int on_glance(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (is_user_mode(&ctx->regs) && current_in_scope(task) && visible_tid(task))
		announce_code(task, instruction_pointer(&ctx->regs), CONTEXT_SAMPLE);
	return 0;
}

/* Returning 0 would hide the event from every other user of the tracepoint. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	struct workplace place;

	if (!control.sampling || !current_in_scope(bpf_get_current_task_btf()) ||
	    !find_cpu_workplace(&place, CONTEXT_SAMPLE) || place.lane->excluded ||
	    !is_chosen_event(place.scratch))
		return 1;
	take_sample(ctx, &place, true, settings.counted_period);
	return 1;
}

/* The thread that leaves the CPU is still the current one. */
SEC("raw_tp")
int on_switch(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 preempted = (__u8)ctx->args[0], leaving = ctx->args[1];
	struct workplace place;

	if (!control.sampling || !find_cpu_workplace(&place, CONTEXT_SCHEDULER))
		return 0;

	if (settings.first_waits && control.listing)
		begin_unlisted_wait(&place, ctx->args[2]);

	struct wait *arriving = find_wait(ctx->args[2]);
	bool dies = task->__state & TASK_DEAD;
	bool begins = !dies && current_may_wait(task, place.lane);

	place.scratch->running_since_ns = 0;
	if (!begins && !dies && !arriving)
		return 0;

	__u64 now = bpf_ktime_get_ns();

	enter(&place);
	if (begins || dies)
		settle_unseen_return(&place, leaving, now);
	if (dies)
		bpf_map_delete_elem(&waits, &leaving);
	if (begins) {
		capture_sample(ctx, place.scratch, true);
		place.scratch->key.state = preempted ? STATE_RUNNABLE : waiting_state(task);
		begin_wait(place.lane, place.scratch, leaving, now, false);
	}
	if (arriving) {
		place.scratch->running_since_ns = now;
		settle_wait(place.lane, place.scratch, arriving, now, true);
	}
	leave(&place);
	return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *ctx)
{
	struct wait *wait = find_wait(ctx->args[0]);

	if (wait && !wait->woken_ns)
		wait->woken_ns = bpf_ktime_get_ns();
	return 0;
}

/* Until it first runs, a new task stands in the same call as the current one, which made it. */
SEC("raw_tp")
int on_first_wakeup(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 child = ctx->args[0];
	struct workplace place;

	if (!control.sampling || settings.scope == SCOPE_THREADS ||
	    !find_cpu_workplace(&place, CONTEXT_SCHEDULER) ||
	    !current_may_wait(bpf_get_current_task_btf(), place.lane))
		return 0;
	enter(&place);
	capture_sample(ctx, place.scratch, false);
	place.scratch->key.pid = visible_pid((void *)child);
	place.scratch->key.tid = visible_tid((void *)child);
	place.scratch->key.state = STATE_RUNNABLE;
	begin_wait(place.lane, place.scratch, child, bpf_ktime_get_ns(), false);
	leave(&place);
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

	if (!task || (task->pid != task->tgid && settings.scope != SCOPE_THREADS) ||
	    without_user_stack(task) != WALK_GOES_ON ||
	    !(task_in_scope(task) || visible_pid(task) == control.launched_pid) ||
	    !find_workplace(&place, settings.recorder_lane))
		return 0;
	enter(&place);
	aim_walk(place.scratch, task);
	begin_search(place.scratch, PHASE_DONE);
	place.scratch->cursor.searches_left = UNHURRIED_SEARCH_LIMIT;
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

	const struct lane *last_cpu = array_at(&lanes, task->wake_cpu * CONTEXTS);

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
	control.listing = settings.first_waits;
	barrier();
	control.sampling = true;
	return 0;
}

/* Run by the recorder, which says whether the recording ends. Returns whether it is done. */
SEC("raw_tp")
int sweep_waits(struct bpf_raw_tracepoint_args *ctx)
{
	struct workplace place;

	if (!find_workplace(&place, settings.recorder_lane))
		return true;
	if (!control.sweep_ns)
		control.sweep_ns = bpf_ktime_get_ns();

	struct sweep sweep = { place.lane, place.scratch, control.sweep_ns, ctx->args[0] };

	enter(&place);
	bpf_for_each_map_elem(&waits, sweep_wait, &sweep, 0);
	leave(&place);
	if (!sweep.paused)
		control.sweep_ns = 0;
	return !sweep.paused;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	scope_follow_fork((void *)ctx->args[0], (void *)ctx->args[1]);
	return 0;
}

/* Announces the program now: by its first sample it may be deleted, and about to end. */
SEC("raw_tp/sched_process_exec")
int on_exec(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task);

	if (pid == control.launched_pid)
		set_mark(pid, true);
	if (pid && current_in_scope(task))
		announce_code(task, task->mm->start_code, CONTEXT_EXEC);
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
