/* The entry points of the BPF program. */
#include "bpf/sample.h"

#include <linux/bpf_perf_event.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	if (!current_in_scope(bpf_get_current_task_btf()))
		return 0;

	__u32 index = lane_index(CONTEXT_SAMPLE);
	struct scratch *scratch = array_at(&scratches, index);
	struct lane *lane = array_at(&lanes, index);

	if (!scratch || !lane)
		return 0;
	lane_enter(lane, scratch, index);
	lane->taken[scratch->walk.generation % GENERATIONS]++;
	scratch->weight = ctx->sample_period;
	capture_sample(ctx, scratch, !is_user_mode(&ctx->regs));
	count_sample(scratch);
	lane_leave(lane);
	return 0;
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
	if (!pid || !current_in_scope(task))
		return 0;

	__u32 index = lane_index(CONTEXT_EXEC);
	struct scratch *scratch = array_at(&scratches, index);
	struct lane *lane = array_at(&lanes, index);

	if (!scratch || !lane)
		return 0;
	lane_enter(lane, scratch, index);
	scratch->task = task;
	vma_cursor_reset(&scratch->vmas, task->mm);
	locate_code(scratch, task->mm->start_code);
	lane_leave(lane);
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
