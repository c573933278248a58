/* Which tasks are sampled, and what the recorder calls them. */
#pragma once

#include "bpf/maps.h"
#include "vmlinux/vmlinux.h"

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* @address is that of a struct pid. Inlined, this would be a tenth of all that is verified. */
VERIFIED_ONCE int id_in_namespace(__u64 address)
{
	struct pid *pid = (void *)address;
	struct upid number;

	if (BPF_CORE_READ(pid, level) < control.pid_level)
		return 0;
	bpf_probe_read_kernel(&number, sizeof(number), pid_at_level(pid, control.pid_level));
	return (__u64)number.ns == control.pid_namespace ? number.nr : 0;
}

/* The thread's id in the recorder's PID namespace, or 0 if it is outside. */
static __always_inline __u32 visible_tid(struct task_struct *task)
{
	if (!control.pid_level)
		return BPF_CORE_READ(task, pid);
	return id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	if (!control.pid_level)
		return BPF_CORE_READ(task, tgid);
	return id_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline bool is_marked(__u32 pid)
{
	const __u64 *word = array_at(&scope_bits, pid / 64);

	return word && (*word >> (pid % 64)) & 1;
}

static __always_inline void set_mark(__u32 pid, bool marked)
{
	__u64 *word = array_at(&scope_bits, pid / 64);

	if (!word || !pid)
		return;
	if (marked)
		__sync_fetch_and_or(word, 1ULL << (pid % 64));
	else
		__sync_fetch_and_and(word, ~(1ULL << (pid % 64)));
}

/* For every scope but a cgroup. */
static __always_inline bool task_is_chosen(struct task_struct *task)
{
	switch (settings.scope) {
	case SCOPE_PROCESSES:
		return is_marked(visible_pid(task));
	case SCOPE_THREADS:
		return is_marked(visible_tid(task));
	default:
		return BPF_CORE_READ(task, pid) || settings.sample_idle;
	}
}

static __always_inline bool current_in_scope(struct task_struct *current)
{
	if (settings.scope == SCOPE_CGROUP)
		return bpf_current_task_under_cgroup(&scope_cgroup, 0) == 1;
	/* Every bystander pays for this, and a plain load takes no call. */
	if (settings.scope == SCOPE_PROCESSES && !control.pid_level)
		return is_marked(current->tgid);
	return task_is_chosen(current);
}

/*
 * Every new task's bit is written, so a reused pid never inherits its last owner's. The lock of its
 * run queue, which is held here, makes the CPU that runs it see the bit.
 */
static __always_inline void scope_follow_fork(struct task_struct *parent, struct task_struct *child)
{
	set_mark(visible_tid(child),
		 settings.scope == SCOPE_PROCESSES && is_marked(visible_pid(parent)));
}
