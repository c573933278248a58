/* One sample of the current thread, from its registers to its count. */
#pragma once

#include "bpf/arch/registers.h"
#include "bpf/rules.h"
#include "bpf/sources.h"
#include "bpf/stack_store.h"
#include "bpf/walk.h"
#include "bpf/workplace.h"

static __always_inline enum walk_ending without_user_stack(struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return WALK_KERNEL_THREAD;
	if (task->flags & PF_EXITING)
		return WALK_IN_EXIT;
	/* The registers belong to the old program, and the memory may be the new one's. */
	if (BPF_CORE_READ_BITFIELD(task, in_execve))
		return WALK_IN_EXEC;
	return task->mm ? WALK_GOES_ON : WALK_KERNEL_THREAD;
}

static __always_inline void aim_walk(struct scratch *scratch, struct task_struct *task)
{
	struct mm_struct *mm = task->mm;

	scratch->task = task;
	vma_cursor_reset(&scratch->vmas, mm);
	walk_reset(scratch, mappings_version(mm));
	scratch->cursor.state.start_stack = mm->start_stack;
}

/* Readies a walk from where @task left user mode. Returns WALK_GOES_ON, or why there is none. */
static __always_inline enum walk_ending begin_user_walk(struct scratch *scratch,
							struct task_struct *task)
{
	struct unwind_state *state = &scratch->cursor.state;
	enum walk_ending ending = without_user_stack(task);

	if (ending != WALK_GOES_ON)
		return ending;
	aim_walk(scratch, task);

	bool is_64_bit = load_user_state(state, (const void *)bpf_task_pt_regs(task));

	/* The kernel's workers inside a process, such as vhost's, have never run in user mode. */
	if (!state->ip && !unwind_stack_pointer(state))
		return WALK_KERNEL_THREAD;
	if (!is_64_bit || settings.method == WALK_BY_REGISTERS) {
		scratch->walk.frames[0] = state->ip;
		walk_take_addresses(scratch, 1, is_64_bit ? WALK_UNSAFE_IN_NMI : WALK_32_BIT);
	}
	return WALK_GOES_ON;
}

VERIFIED_ONCE int begin_current_walk(struct scratch *scratch)
{
	return scratch ? begin_user_walk(scratch, bpf_get_current_task_btf()) : WALK_BAD_FRAME;
}

static __always_inline void take_kernels_walk(void *ctx, struct scratch *scratch)
{
	long size = bpf_get_stack(ctx, scratch->walk.frames, MAX_KERNEL_FRAMES * sizeof(__u64),
				  BPF_F_USER_STACK);

	walk_take_addresses(scratch, size > 0 ? size / sizeof(__u64) : 0, WALK_UNCHECKED);
}

VERIFIED_ONCE int describe_task(struct scratch *scratch, __u64 cgroup_id)
{
	if (!scratch)
		return false;

	struct task_struct *task = scratch->task;
	struct count_key *key = &scratch->key;

	*key = (struct count_key){ .pid = visible_pid(task), .tid = visible_tid(task) };
	clear_stacks(scratch);
	/* A thread loses its ids in the last moments of its exit. */
	if (!key->tid && BPF_CORE_READ(task, pid) && BPF_CORE_READ(task, thread_pid)) {
		key->ending = WALK_OUTSIDE;
		return false;
	}
	bpf_core_read_str(key->comm, sizeof(key->comm), &task->comm);
	key->cgroup = recall_cgroup(scratch, cgroup_id);
	return true;
}

/* Says who @task is. Returns false if it is outside the recorder's PID namespace. */
static __always_inline bool begin_key(struct scratch *scratch, struct task_struct *task,
				      __u64 cgroup_id)
{
	scratch->task = task;
	return describe_task(scratch, cgroup_id);
}

/* As describe_task(), by plain loads, where the recorder is in the first PID namespace. */
VERIFIED_ONCE int describe_current(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct task_struct *task = bpf_get_current_task_btf();
	struct count_key *key = &scratch->key;

	scratch->task = task;
	*key = (struct count_key){ .pid = task->tgid, .tid = task->pid };
	clear_stacks(scratch);
	/* The kernel pads it with zeroes. */
	for (__u32 i = 0; i < COMM_SIZE / sizeof(__u64); i++)
		((__u64 *)key->comm)[i] = ((const __u64 *)task->comm)[i];
	key->cgroup = recall_cgroup(scratch, task->cgroups->dfl_cgrp->kn->id);
	return true;
}

static __always_inline bool begin_current_key(struct scratch *scratch)
{
	if (!control.pid_level)
		return describe_current(scratch);
	return begin_key(scratch, bpf_get_current_task_btf(), bpf_get_current_cgroup_id());
}

static __always_inline void set_kernel_depth(struct scratch *scratch, long size)
{
	scratch->kernel_depth = size > 0 ? size / sizeof(__u64) : 0;
}

/* Fills @scratch->key, but for the ids of the stacks, and the frames of both. */
static __always_inline void capture_sample(void *ctx, struct scratch *scratch, bool in_kernel)
{
	struct count_key *key = &scratch->key;

	if (!begin_current_key(scratch))
		return;
	key->ending = begin_current_walk(scratch);
	if (key->ending == WALK_GOES_ON) {
		if (settings.method == WALK_BY_KERNEL)
			take_kernels_walk(ctx, scratch);
		walk_stack(scratch);
	}
	if (in_kernel)
		set_kernel_depth(scratch, bpf_get_stack(ctx, scratch->kernel_frames,
							MAX_KERNEL_FRAMES * sizeof(__u64), 0));
}
