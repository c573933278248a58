/*
 * Remembers tasks that are outside a scope of processes, so that a switch between two of them takes
 * two loads. Once sampling has begun, only a new task or the command can come into such a scope.
 */
#pragma once

#include "bpf/waits.h"

/* Their addresses, by task_hash(). */
__u64 bystanders[1 << TASK_HASH_BITS] = {};

static __always_inline bool remembers_bystanders(void)
{
	return settings.scope == SCOPE_PROCESSES;
}

static __always_inline bool is_known_bystander(__u64 task)
{
	return bystanders[task_hash(task)] == task;
}

/* For the current task, which is out of scope and has no wait. */
static __always_inline void remember_bystander(struct task_struct *current, __u64 address)
{
	__u64 *slot = &bystanders[task_hash(address)];

	/* Two that took turns in a slot would pass its cache line between CPUs. */
	if (!*slot && (!control.launched_pid || visible_pid(current) != control.launched_pid))
		*slot = address;
}

/* It may have the address of one that has ended. Its run queue's lock makes other CPUs see this. */
static __always_inline void forget_bystander(__u64 new_task)
{
	bystanders[task_hash(new_task)] = 0;
}

/* Whether the switch from @previous, the current task, to @next may begin or end a wait. */
VERIFIED_ONCE int switch_may_matter(__u64 previous, __u64 next)
{
	struct task_struct *current = bpf_get_current_task_btf();
	bool is_scope_complete = *(volatile __u32 *)&control.sampling;

	fence();
	if (may_have_wait(previous) || may_have_wait(next) || control.listing ||
	    current_in_scope(current))
		return true;
	if (remembers_bystanders() && is_scope_complete)
		remember_bystander(current, previous);
	return false;
}
