/* Threads that were off the CPU before the recording began. */
#pragma once

#include "bpf/foreign_walk.h"
#include "bpf/wakers.h"

#define CGROUP_DEPTH_LIMIT 32

static __always_inline bool task_is_under_cgroup(struct task_struct *task)
{
	struct kernfs_node *node = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);

	for (int depth = 0; depth < CGROUP_DEPTH_LIMIT && node; depth++) {
		if (BPF_CORE_READ(node, id) == control.cgroup_id)
			return true;
		node = kernfs_parent(node);
	}
	return false;
}

static __always_inline bool task_in_scope(struct task_struct *task)
{
	return settings.scope == SCOPE_CGROUP ? task_is_under_cgroup(task) : task_is_chosen(task);
}

VERIFIED_ONCE __u64 cgroup_id_of(__u64 address)
{
	struct task_struct *task = (void *)address;

	return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

/* Changes whenever the task gets a CPU or leaves it. */
VERIFIED_ONCE __u64 switch_count(__u64 address)
{
	struct task_struct *task = (void *)address;

	return 2 * (BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw)) +
	       (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0);
}

/* Returns whether @task got a wait. One that has run since the start has its own already. */
static __always_inline bool begin_first_wait(struct lane *lane, struct scratch *scratch,
					     struct task_struct *task)
{
	scratch->task = task;

	/* Read back from memory, the address is a plain number to the verifier. */
	__u64 address = *(volatile __u64 *)&scratch->task, switches = switch_count(address);

	if (switches % 2 || task->exit_state || find_wait(address))
		return false;
	/* The walk lies between the two readings of the count: begin_wait() has the other fence. */
	fence();
	if (!begin_key(scratch, task, cgroup_id_of(address)))
		return false;
	scratch->key.state = waiting_state(task, task->__state);
	scratch->key.ending = begin_user_walk(scratch, task);
	if (scratch->key.ending == WALK_GOES_ON)
		walk_foreign_stack(scratch, task);
	set_kernel_depth(scratch, bpf_get_task_stack(task, scratch->kernel_frames,
						     MAX_KERNEL_FRAMES * sizeof(__u64), 0));
	if (settings.min_waker_ns && scratch->key.state == STATE_SLEEPING)
		note_futex(scratch, address,
			   futex_argument(saved_registers(address), FUTEX_ADDRESS_ARGUMENT));
	begin_wait(lane, scratch, address, control.start_ns, true);

	struct wait *wait = find_wait(address);

	/* If it ran meanwhile, what was copied is no stack at all. */
	if (wait && switch_count(address) != switches)
		__sync_val_compare_and_swap(&wait->since_ns, control.start_ns, 0);
	return true;
}

/* A thread with no wait yet has been off the CPU since the start. */
VERIFIED_ONCE int has_unlisted_wait(__u64 address)
{
	struct task_struct *task = (void *)address;

	return !find_wait(address) && task_in_scope(task) && visible_tid(task) &&
	       BPF_CORE_READ(task, start_time) <= control.start_ns;
}

/* Only the time is left to take. */
static __always_inline void begin_unlisted_wait(const struct workplace *place, __u64 address)
{
	struct task_struct *task = (void *)address;
	struct scratch *scratch = place->scratch;

	/* The caller has seen that the listing is on, and start() set its time before that. */
	fence();
	if (place->lane->excluded || !has_unlisted_wait(address))
		return;
	enter(place);
	begin_key(scratch, task, cgroup_id_of(address));
	scratch->key.state = STATE_SLEEPING;
	scratch->key.ending = WALK_WOKE_EARLY;
	begin_wait(place->lane, scratch, address, control.start_ns, true);
	leave(place);
}
