/* When each process in scope starts and ends, who starts it, and on request its command line. */
#pragma once

#include "bpf/first_waits.h"

/* Read along with the other ring. In that one, records that wake no one would delay the rest. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} process_ring SEC(".maps");

/* @size must be a constant. */
static __always_inline void *begin_process_record(struct task_struct *task,
						  enum process_change change, __u64 size)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	__u32 pid = visible_tid(leader);

	if (!pid)
		return NULL;

	struct process_record *record = bpf_ringbuf_reserve(&process_ring, size, 0);

	if (!record) {
		__sync_fetch_and_add(&control.missed_process_changes, 1);
		return NULL;
	}
	*record =
		(struct process_record){ BPF_CORE_READ(leader, start_time), bpf_ktime_get_ns(), pid,
					 visible_pid(BPF_CORE_READ(leader, real_parent)), change };
	bpf_core_read_str(record->comm, sizeof(record->comm), &leader->comm);
	return record;
}

static __always_inline void end_process_record(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	if (bpf_ringbuf_query(&process_ring, BPF_RB_AVAIL_DATA) >
	    bpf_ringbuf_query(&process_ring, BPF_RB_RING_SIZE) / 4)
		wake_recorder();
}

static __always_inline void announce_process(struct task_struct *task, enum process_change change)
{
	void *record = begin_process_record(task, change, sizeof(struct process_record));

	if (record)
		end_process_record(record);
}

/* One that is listed is not the current task, and may have its pages swapped out. */
static __always_inline long read_arguments(struct task_struct *task, enum process_change change,
					   char *to, __u64 size, __u64 from)
{
	if (change == PROCESS_LISTED)
		return bpf_copy_from_user_task(to, size, (void *)from, task, 0);
	return bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline void announce_program(struct task_struct *task, enum process_change change)
{
	if (!settings.arguments) {
		announce_process(task, change);
		return;
	}

	struct arguments_record *record = begin_process_record(task, change, sizeof(*record));

	if (!record)
		return;

	const __u64 half = MAX_ARGUMENT_BYTES / 2;
	__u64 start = BPF_CORE_READ(task, mm, arg_start), end = BPF_CORE_READ(task, mm, arg_end);
	__u64 size = end - start;
	long error;

	OPAQUE(size);
	if (size <= MAX_ARGUMENT_BYTES)
		error = read_arguments(task, change, record->arguments, size, start);
	else
		error = read_arguments(task, change, record->arguments, half, start) ?:
				read_arguments(task, change, record->arguments + half, half,
					       end - half);
	record->process.argument_bytes = error ? 0 : size;
	end_process_record(record);
}

/* A new thread is no new process, and one that a chosen thread starts is out of scope. */
static __always_inline void announce_fork(struct task_struct *parent, struct task_struct *child)
{
	if (settings.scope != SCOPE_THREADS &&
	    BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid) && current_in_scope(parent))
		announce_process(child, PROCESS_FORKED);
}

SEC("raw_tp/sched_process_exit")
int on_process_exit(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!BPF_CORE_READ(task, signal, live.counter) && current_in_scope(task))
		announce_process(task, PROCESS_EXITED);
	return 0;
}

/* Writes a byte for each process, so that the recorder can read at its own pace. */
SEC("iter.s/task")
int list_processes(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	const char taken = 1;

	if (!task || (task->pid != task->tgid && settings.scope != SCOPE_THREADS) ||
	    !task_in_scope(task))
		return 0;
	announce_program(task, PROCESS_LISTED);
	bpf_seq_write(ctx->meta->seq, &taken, sizeof(taken));
	return 0;
}
