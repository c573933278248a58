/*
 * Who ends a wait. sched_waking runs in the waker, so the time asleep is counted there, under a key
 * that refers to a second count with the waker's stacks. Only the wait for a CPU is left over.
 *
 * The time of a futex wait that times out is held back. If the thread goes straight back to the
 * same wait, that time is part of the next.
 */
#pragma once

#include "bpf/futexes.h"
#include "bpf/waits.h"

/* A thread that ran for longer between two waits had other things to do. */
#define LONGEST_RETRY_NS 1000000

/* Counts the time that is held back for @wait, as ended by @waker. It changes @scratch->key. */
VERIFIED_ONCE int count_held_time(struct lane *lane, struct scratch *scratch, struct wait *wait,
				  __u64 waker)
{
	if (!lane || !scratch || !wait || !wait->held_ns)
		return 0;
	/* The key stands for as long as time is held, and was written before. */
	fence();
	scratch->key = wait->key;

	__u64 until = wait->held_until_ns, held = __sync_lock_test_and_set(&wait->held_ns, 0);

	if (held < settings.min_block_ns) {
		lane->short_wait_ns[scratch->walk.generation % GENERATIONS] += held;
		return 0;
	}
	if (held >= LONG_WAIT_NS)
		scratch->key.thinning = 0;
	if (held >= settings.min_waker_ns)
		scratch->key.wakeup.waker = waker;
	return held ? count_wait(lane, scratch, held, held >= TIME_TICK_NS ? until - held : 0) : 0;
}

/* The thread sleeps until @now. Returns false if another CPU was counting that time. */
static __always_inline bool hold_time(struct wait *wait, __u64 since, __u64 now)
{
	if (since >= now || __sync_val_compare_and_swap(&wait->since_ns, since, now) != since)
		return false;
	wait->woken_ns = wait->held_until_ns = now;
	/* Whoever finds time held must also find when it ended. */
	fence();
	__sync_fetch_and_add(&wait->held_ns, now - since);
	return true;
}

/* Whether the current thread, whose stacks @scratch holds, goes on with a wait that timed out. */
static __always_inline bool retries_wait(struct scratch *scratch, const struct wait *wait,
					 __u64 task, __u64 futex)
{
	if (!is_same_futex(futex, wait->key.wakeup.futex) ||
	    cpu_time(task) - wait->ran_ns > LONGEST_RETRY_NS)
		return false;
	if (scratch->key.is_thinned)
		return wait->site == wait_site(STATE_SLEEPING);
	identify_stacks(scratch, false);
	return scratch->key.user_stack == wait->key.user_stack;
}

/* Precedes begin_wait() for the current thread. Returns true if an earlier wait goes on instead. */
VERIFIED_ONCE int resume_wait(struct lane *lane, struct scratch *scratch, __u64 task, __u64 now)
{
	if (!lane || !scratch)
		return false;

	__u64 registers = bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 futex = scratch->key.state == STATE_SLEEPING ?
			      futex_argument(registers, FUTEX_ADDRESS_ARGUMENT) :
			      0;
	struct wait *wait = find_wait(task);

	if (wait && wait->held_ns && retries_wait(scratch, wait, task, futex)) {
		wait->began_ns = now;
		wait->ran_ns = cpu_time(task);
		wait->woken_ns = 0;
		fence();
		wait->since_ns = now;
		return true;
	}
	if (wait && wait->held_ns) {
		scratch->saved_key = scratch->key;
		count_held_time(lane, scratch, wait, WAKER_TIMEOUT);
		scratch->key = scratch->saved_key;
	}
	note_futex(scratch, task, futex);
	return false;
}

/*
 * An interrupt has a stack of its own, unless it came from user mode. A fault and a softirq that
 * the thread raised itself look the same, and user space tells them apart by their frames.
 */
VERIFIED_ONCE int may_be_in_interrupt(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct task_struct *current = bpf_get_current_task_btf();
	__u64 registers = saved_registers(bpf_get_current_task());
	__u64 bottom = (__u64)BPF_CORE_READ(current, stack);

	return scratch->stack_address - bottom >= registers - bottom || !current->pid ||
	       system_call_number((void *)registers) < 0;
}

/* Returns whether the wakeup of @task ends a wait, whose time asleep is then all held. */
VERIFIED_ONCE int ends_wait(struct scratch *scratch, struct wait *wait, __u64 task)
{
	if (!scratch || !wait || wait->lost || wait->key.state >= STATE_RUNNABLE)
		return false;

	__u64 since = *(volatile __u64 *)&wait->since_ns;

	/* The thread may still be in begin_wait(), on another CPU. */
	fence();

	__u64 futex = wait->key.wakeup.futex;

	/* It can be woken on its way back to sleep. */
	if (!since)
		return wait->held_ns &&
		       is_same_futex(futex, futex_argument(saved_registers(task),
							   FUTEX_ADDRESS_ARGUMENT)) &&
		       cpu_time(task) - wait->ran_ns <= LONGEST_RETRY_NS &&
		       !may_be_in_interrupt(scratch);
	if (wait->woken_ns)
		return false;

	__u64 now = bpf_ktime_get_ns(), length = now - wait->began_ns;

	if (futex && may_be_in_interrupt(scratch) &&
	    futex_argument(saved_registers(task), FUTEX_TIMEOUT_ARGUMENT)) {
		hold_time(wait, since, now);
		return false;
	}
	return (wait->held_ns || length >= larger(settings.min_waker_ns, settings.min_block_ns)) &&
	       hold_time(wait, since, now);
}

/* Only a command's name, and kernel frames that user space drops unless they are an interrupt's. */
static __always_inline void capture_outsider(void *ctx, struct scratch *scratch,
					     struct budget *budget, bool may_be_interrupt)
{
	struct task_struct *current = bpf_get_current_task_btf();

	budget->walks &= may_be_interrupt || current->flags & PF_KTHREAD;
	__builtin_memset(&scratch->key, 0, sizeof(scratch->key));
	scratch->key.is_thinned = may_be_interrupt && !budget->walks;
	clear_stacks(scratch);
	if (visible_tid(current))
		bpf_core_read_str(scratch->key.comm, COMM_SIZE, &current->comm);
	if (budget->walks)
		set_kernel_depth(scratch, bpf_get_stack(ctx, scratch->kernel_frames,
							MAX_KERNEL_FRAMES * sizeof(__u64), 0));
}

/* Stores the waker that @scratch holds in a count of no weight, and returns that count's hash. */
VERIFIED_ONCE __u64 store_waker(struct lane *lane, struct scratch *scratch, __u64 kind)
{
	if (!lane || !scratch)
		return 0;
	scratch->key.wakeup.waker = kind;
	scratch->key.thinning = 0;
	if (!identify_stacks(scratch, true))
		return WAKER_LOST;
	count_wait(lane, scratch, 0, 0);
	return scratch->key_hash;
}

/* Follows budget_begin() and enter(). */
static __always_inline void count_wakeup(void *ctx, const struct workplace *place,
					 struct budget *budget, struct wait *wait)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct scratch *scratch = place->scratch;
	bool may_be_interrupt = may_be_in_interrupt(scratch);

	budget_admit(budget, wait->held_ns >= LONG_WAIT_NS ? PRIORITY_LONG_WAIT : PRIORITY_CLOCK);
	if (current->pid && current_in_scope(current) && visible_tid(current))
		capture_admitted(ctx, scratch, budget, true);
	else
		capture_outsider(ctx, scratch, budget, may_be_interrupt);
	count_held_time(place->lane, scratch, wait,
			store_waker(place->lane, scratch,
				    may_be_interrupt ? WAKER_IS_IN_DOUBT : WAKER_IS_THREAD));
}

/* Only a window's end counts the waits that go on. Before that, they may yet get a waker. */
static long sweep_task(void *map, const __u64 *task, struct wait *wait, struct sweep *sweep)
{
	if (sweep_wait(map, task, wait, sweep))
		return 1;
	if (settings.min_waker_ns && (!sweep->only_keeps || !wait->since_ns))
		count_held_time(sweep->lane, sweep->scratch, wait, WAKER_TIMEOUT);
	return 0;
}
