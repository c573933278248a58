/*
 * Who ends a wait. sched_waking runs in the waker, so the time asleep is counted there, under a key
 * that refers to a second count with the waker's stacks. Only the wait for a CPU is left over.
 */
#pragma once

#include "bpf/runtime/python_gil.h"

enum waking {
	WAKING_NEEDS_NO_WAKER,
	WAKING_ENDS_WAIT,
	/* It ends the time that is held for the thread. */
	WAKING_ENDS_TIMEOUTS,
};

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

/* Says what the wakeup of @task, whose last wait is @wait, leaves to be counted. */
VERIFIED_ONCE int note_waking(struct scratch *scratch, struct wait *wait, __u64 task)
{
	if (!scratch || !wait)
		return WAKING_NEEDS_NO_WAKER;

	const struct timeout *timeout = find_timeout(task);
	__u64 since = *(volatile __u64 *)&wait->since_ns;

	/* The thread may still be in begin_wait(), on another CPU. */
	fence();
	/* It can be woken on its way back to sleep. */
	if (!since || wait->woken_ns || wait->lost || wait->key.state >= STATE_RUNNABLE)
		return timeout && may_retry(timeout, task) && !may_be_in_interrupt(scratch) &&
				       is_same_futex(futex_argument(saved_registers(task),
								    FUTEX_ADDRESS_ARGUMENT),
						     timeout->key.wakeup.futex) ?
			       WAKING_ENDS_TIMEOUTS :
			       WAKING_NEEDS_NO_WAKER;

	__u64 now = bpf_ktime_get_ns();
	bool retries = is_retry(timeout, wait);
	bool is_long = now - wait->began_ns >= larger(settings.min_waker_ns, settings.min_block_ns);
	bool may_time_out = retries || (!timeout && (wait->key.wakeup.futex || is_long));
	bool times_out = may_time_out && may_be_in_interrupt(scratch) &&
			 (futex_argument(saved_registers(task), FUTEX_TIMEOUT_ARGUMENT) ||
			  alarm_rings(task));

	if (times_out)
		python_note_timeout(&wait->key, task);
	if ((retries || times_out) && hold_sleep(wait, task, now))
		return times_out ? WAKING_NEEDS_NO_WAKER : WAKING_ENDS_TIMEOUTS;
	return is_long ? WAKING_ENDS_WAIT : WAKING_NEEDS_NO_WAKER;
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
static __always_inline __u64 store_waker(struct lane *lane, struct scratch *scratch, __u64 kind)
{
	scratch->key.wakeup.waker = kind;
	scratch->key.thinning = 0;
	if (!identify_stacks(scratch, true))
		return WAKER_LOST;
	count_wait(lane, scratch, 0, 0);
	return scratch->key_hash;
}

/* For the current thread, whose stacks are in @scratch, and which has released @task unseen. */
VERIFIED_ONCE int count_hand_over(struct lane *lane, struct scratch *scratch, __u64 task)
{
	if (!lane || !scratch || !task)
		return 0;

	__u32 kernel_depth = scratch->kernel_depth;

	scratch->saved_key = scratch->key;
	scratch->kernel_depth = 0;
	scratch->key.state = STATE_RUNNING;
	scratch->key.wakeup = (struct wakeup){};

	__u64 waker = store_waker(lane, scratch, WAKER_IS_THREAD);

	count_timeout(lane, scratch, find_timeout(task), waker);
	scratch->kernel_depth = kernel_depth;
	scratch->key = scratch->saved_key;
	return 0;
}

/* Precedes begin_wait() for the current thread. */
static __always_inline void prepare_for_waker(const struct workplace *place, __u64 task, __u64 now)
{
	struct scratch *scratch = place->scratch;
	__u64 registers = bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 futex = scratch->key.state == STATE_SLEEPING ?
			      futex_argument(registers, FUTEX_ADDRESS_ARGUMENT) :
			      0;
	bool is_timed = futex && futex_argument(registers, FUTEX_TIMEOUT_ARGUMENT);

	note_futex(scratch, task, futex);
	if (!follow_timeout(place->lane, scratch, futex, is_timed, now))
		count_hand_over(place->lane, scratch, python_gil_successor(scratch, is_timed));
}

/* Takes the current thread as the waker. Follows budget_begin() and enter(). */
static __always_inline __u64 capture_waker(void *ctx, const struct workplace *place,
					   struct budget *budget, __u64 length)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct scratch *scratch = place->scratch;
	bool may_be_interrupt = may_be_in_interrupt(scratch);

	budget_admit(budget, length >= LONG_WAIT_NS ? PRIORITY_LONG_WAIT : PRIORITY_CLOCK);
	if (current->pid && current_in_scope(current) && visible_tid(current))
		capture_admitted(ctx, scratch, budget, true);
	else
		capture_outsider(ctx, scratch, budget, may_be_interrupt);
	return store_waker(place->lane, scratch,
			   may_be_interrupt ? WAKER_IS_IN_DOUBT : WAKER_IS_THREAD);
}

static __always_inline void count_waking(void *ctx, const struct workplace *place,
					 struct budget *budget, struct wait *wait,
					 struct timeout *timeout)
{
	__u64 length = timeout ? timeout->held_ns : take_sleep(wait, budget->began_ns);
	__u64 waker =
		length >= settings.min_waker_ns ? capture_waker(ctx, place, budget, length) : 0;

	if (timeout) {
		count_timeout(place->lane, place->scratch, timeout, waker);
		return;
	}
	/* The thread cannot run, and so begin another wait, before the wakeup is over. */
	place->scratch->key = wait->key;
	count_sleep(place->lane, place->scratch, length, budget->began_ns, waker);
}
