/*
 * A thread whose wait for the GIL has timed out is often handed it before it sleeps again, so that
 * nobody wakes it. The thread that was made to let go then gives itself away by its own next wait.
 */
#pragma once

#include "bpf/runtime/steps.h"
#include "bpf/timeouts.h"

#define PYTHON_GIL_SLOTS 256
/*
 * From the futex in `cond` of struct _gil_runtime_state to the others on which the last holder may
 * wait. Each may be a word further: a mutex has 40 or 48 bytes, and glibc has moved that futex.
 */
#define PYTHON_MUTEX_DISTANCE 8
#define PYTHON_SWITCH_COND_DISTANCE 88
#define PYTHON_SWITCH_MUTEX_DISTANCE 104

/* By a hash of the process and the futex, the task that last timed out on it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_GIL_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} python_gil_waiters SEC(".maps");

/* Python's other locks are on the heap or the stack. */
static __always_inline bool python_may_wait_for_gil(const struct count_key *key)
{
	return key->runtimes & 1 << RUNTIME_python && key->wakeup.futex_frame;
}

static __always_inline __u64 *python_gil_slot(__u32 pid, __u64 futex)
{
	return array_at(&python_gil_waiters,
			(hash_mix(pid, futex / sizeof(__u64)) >> 32) % PYTHON_GIL_SLOTS);
}

static __always_inline void python_note_timeout(const struct count_key *key, __u64 task)
{
	__u64 *slot =
		python_may_wait_for_gil(key) ? python_gil_slot(key->pid, key->wakeup.futex) : NULL;

	if (slot)
		*slot = task;
}

/* The task that has timed out on @futex and is not asleep on it again, or 0. */
VERIFIED_ONCE __u64 python_awake_waiter(__u32 pid, __u64 futex)
{
	const __u64 *slot = python_gil_slot(pid, futex);
	__u64 task = slot ? *slot : 0;
	const struct timeout *timeout = find_timeout(task);
	const struct wait *wait = find_wait(task);

	if (!timeout || !wait || is_retry(timeout, wait) || timeout->key.pid != pid ||
	    task == bpf_get_current_task())
		return 0;
	return is_same_futex(futex, timeout->key.wakeup.futex) ? task : 0;
}

static __always_inline __u64 python_waiter_before(const struct count_key *key, __u64 distance)
{
	__u64 futex = key->wakeup.futex - distance;

	return python_awake_waiter(key->pid, futex) ?:
		       python_awake_waiter(key->pid, futex - sizeof(__u64));
}

/* The task to which the current one, whose new wait @scratch holds, has handed the GIL; or 0. */
static __always_inline __u64 python_gil_successor(const struct scratch *scratch, bool is_timed)
{
	const struct count_key *key = &scratch->key;

	/* A library's own condition variable and mutex may lie just as the GIL's do. */
	if (!python_may_wait_for_gil(key) ||
	    frame_source(key->wakeup.futex_frame) != RUNTIME_STATE(python, scratch)->source)
		return 0;

	__u64 successor = is_timed ? 0 : python_waiter_before(key, PYTHON_SWITCH_COND_DISTANCE);

	if (successor)
		return successor;

	/* One that only takes the GIL waits in the other places too, but has hardly run. */
	__u64 task = bpf_get_current_task();
	const struct wait *last = find_wait(task);

	if (last && cpu_time(task) - last->ran_before_sleep_ns <= LONGEST_RETRY_NS)
		return 0;
	/* The next holds these for a moment as it takes the GIL. */
	if (!is_timed)
		return python_waiter_before(key, PYTHON_SWITCH_MUTEX_DISTANCE) ?:
			       python_waiter_before(key, PYTHON_MUTEX_DISTANCE);

	/* The next was quick, and this one wants the GIL back. */
	successor = python_awake_waiter(key->pid, key->wakeup.futex);

	const struct wait *wait = find_wait(successor);

	return wait && !wait->since_ns ? successor : 0;
}
