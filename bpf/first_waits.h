/*
 * Threads that were off the CPU before the recording began. Their memory can be read only by a
 * program that may sleep, so their stacks are always copied.
 */
#pragma once

#include "bpf/waits.h"

#define CGROUP_DEPTH_LIMIT 32

struct foreign_copy {
	struct scratch *scratch;
	struct task_struct *task;
};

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

/* As copy_step(). */
static long copy_foreign_step(__u32 index, struct foreign_copy *foreign)
{
	struct copy_cursor *copy = &foreign->scratch->copy;

	if (copy->next_word < PAGE_WORDS)
		return scan_word(foreign->scratch) ? 1 : 0;
	if (!turn_page(foreign->scratch))
		return 1;
	begin_scan(copy, bpf_copy_from_user_task(copy->page.words, STACK_PAGE_SIZE,
						 (void *)copy->page.address, foreign->task, 0));
	return 0;
}

static long try_foreign_runtime(__u32 index, struct foreign_copy *copy)
{
	walk_runtime(copy->scratch);
	return !fetch_missing(&copy->scratch->runtime.foreign, copy->task);
}

static __always_inline void walk_foreign_runtime(struct scratch *scratch, struct task_struct *task)
{
	struct foreign_copy copy = { scratch, task };

	foreign_memory_reset(&scratch->runtime.foreign);
	runtime_set_thread(&scratch->runtime, task);
	bpf_loop(FOREIGN_BYTES / STACK_PAGE_SIZE, try_foreign_runtime, &copy, 0);
}

/* Has the files of @task announced if it seems to run an interpreter. */
static __always_inline void look_for_interpreter(struct scratch *scratch, struct task_struct *task)
{
	if (without_user_stack(task) != WALK_GOES_ON || !visible_tid(task))
		return;
	scratch->task = task;
	walk_reset(scratch, task->mm);
	walk_foreign_runtime(scratch, task);
}

static __always_inline enum walk_ending copy_foreign_stack(struct scratch *scratch,
							   struct task_struct *task)
{
	struct foreign_copy copy = { scratch, task };

	walk_reset(scratch, task->mm);
	if (!load_user_state(&scratch->walk.state, (const void *)bpf_task_pt_regs(task)))
		return scratch->walk.state.ip ? WALK_32_BIT : WALK_KERNEL_THREAD;
	if (!scratch->walk.state.ip)
		return WALK_KERNEL_THREAD;
	scratch->runtime.stack.marks[0] = stack_mark(&scratch->walk.state);
	walk_foreign_runtime(scratch, task);
	if (!begin_copy(scratch))
		return WALK_COPY_REFUSED;
	bpf_loop(COPY_STEP_LIMIT, copy_foreign_step, &copy, 0);
	return end_copy(scratch) ? WALK_COPIED : WALK_COPY_REFUSED;
}

/* Changes whenever the task gets a CPU or leaves it. */
static __always_inline __u64 switch_count(struct task_struct *task)
{
	return 2 * (BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw)) +
	       (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0);
}

/* Returns whether @task got a wait. One that has run since the start has its own already. */
static __always_inline bool begin_first_wait(struct lane *lane, struct scratch *scratch,
					     struct task_struct *task)
{
	__u64 switches = switch_count(task), address = (__u64)task;

	if (switches % 2 || task->exit_state || find_wait(address))
		return false;
	if (!begin_key(scratch, task, BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id)))
		return false;
	scratch->key.state = waiting_state(task);
	set_kernel_depth(scratch, bpf_get_task_stack(task, scratch->kernel_frames,
						     MAX_KERNEL_FRAMES * sizeof(__u64), 0));
	scratch->key.ending = without_user_stack(task);
	if (scratch->key.ending == WALK_GOES_ON)
		scratch->key.ending = copy_foreign_stack(scratch, task);

	/* Read back from memory, the address is a plain number to the verifier. */
	begin_wait(lane, scratch, *(volatile __u64 *)&scratch->task, control.start_ns, true);

	struct wait *wait = find_wait(address);

	/* If it ran meanwhile, what was copied is no stack at all. */
	if (wait && switch_count(task) != switches)
		__sync_val_compare_and_swap(&wait->since_ns, control.start_ns, 0);
	return true;
}

/* A thread with no wait yet has been off the CPU since the start. Only the time is left to take. */
static __always_inline void begin_unlisted_wait(const struct workplace *place, __u64 address)
{
	struct task_struct *task = (void *)address;
	struct scratch *scratch = place->scratch;

	if (find_wait(address) || place->lane->excluded || !task_in_scope(task) ||
	    !visible_tid(task) || BPF_CORE_READ(task, start_time) > control.start_ns)
		return;
	enter(place);
	begin_key(scratch, task, BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id));
	scratch->key.state = STATE_SLEEPING;
	scratch->key.ending = WALK_WOKE_EARLY;
	begin_wait(place->lane, scratch, address, control.start_ns, true);
	leave(place);
}
