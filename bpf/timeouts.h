/*
 * The time of a futex wait that times out, or of any that SIGALRM cuts short, is held back. If the
 * thread goes straight back to the same wait, as one that wants the GIL does every 5 ms, that time
 * is part of the next.
 */
#pragma once

#include "bpf/futexes.h"
#include "bpf/waits.h"

/* A thread that ran for longer between two waits had other things to do. */
#define LONGEST_RETRY_NS 1000000
/* A condition variable's mutex is often beside it. */
#define NEARBY_BYTES 256

struct timeout {
	/* Whoever takes it counts it. The rest stands for as long as this is not 0. */
	__u64 held_ns;
	__u64 until_ns;
	/* The thread's CPU time then. */
	__u64 ran_ns;
	/* When the wait began that goes on with it. */
	__u64 retried_ns;
	/* Of the last wait that was walked. */
	__u64 site;
	__u64 frames_hash;
	__u64 was_copied;
	struct count_key key;
};

/* By the address of the task. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct timeout);
} timeouts SEC(".maps");

/* NULL unless time is held for @task. */
static __always_inline struct timeout *find_timeout(__u64 task)
{
	struct timeout *timeout = bpf_map_lookup_elem(&timeouts, &task);

	return timeout && timeout->held_ns ? timeout : NULL;
}

static __always_inline bool is_retry(const struct timeout *timeout, const struct wait *wait)
{
	return timeout && wait->since_ns && timeout->retried_ns == wait->began_ns;
}

static __always_inline bool may_retry(const struct timeout *timeout, __u64 task)
{
	return cpu_time(task) - timeout->ran_ns <= LONGEST_RETRY_NS;
}

/* Whether the timer of setitimer() and alarm() is going off for the process of @address. */
static __always_inline bool alarm_rings(__u64 address)
{
	struct signal_struct *signal = BPF_CORE_READ((struct task_struct *)address, signal);

	return BPF_CORE_READ(signal, real_timer.base, running) == &signal->real_timer;
}

/* Counts time asleep up to @until under the key in @scratch, as ended by @waker. */
VERIFIED_ONCE int count_sleep(struct lane *lane, struct scratch *scratch, __u64 length, __u64 until,
			      __u64 waker)
{
	if (!lane || !scratch || !length)
		return 0;
	if (length < settings.min_block_ns) {
		lane->short_wait_ns[scratch->walk.generation % GENERATIONS] += length;
		return 0;
	}
	if (length >= LONG_WAIT_NS)
		scratch->key.thinning = 0;
	if (length >= settings.min_waker_ns)
		scratch->key.wakeup.waker = waker;
	return count_wait(lane, scratch, length, length >= TIME_TICK_NS ? until - length : 0);
}

/* It changes @scratch->key. */
VERIFIED_ONCE int count_timeout(struct lane *lane, struct scratch *scratch, struct timeout *timeout,
				__u64 waker)
{
	if (!scratch || !timeout)
		return 0;
	/* The key was written before the time. */
	fence();
	scratch->key = timeout->key;

	__u64 until = timeout->until_ns;

	return count_sleep(lane, scratch, __sync_lock_test_and_set(&timeout->held_ns, 0), until,
			   waker);
}

/* Takes the time for which @wait has slept up to @now, or 0 if another CPU is counting it. */
static __always_inline __u64 take_sleep(struct wait *wait, __u64 now)
{
	__u64 since = *(volatile __u64 *)&wait->since_ns;

	if (!since || since >= now ||
	    __sync_val_compare_and_swap(&wait->since_ns, since, now) != since)
		return 0;
	wait->woken_ns = now;
	return now - since;
}

/* Adds the sleep that ends @now to what is held for @task. Returns false if there is no room. */
VERIFIED_ONCE int hold_sleep(struct wait *wait, __u64 task, __u64 now)
{
	static const struct timeout blank = {};
	struct timeout *timeout = bpf_map_lookup_elem(&timeouts, &task);

	if (!timeout && !bpf_map_update_elem(&timeouts, &task, &blank, BPF_NOEXIST))
		timeout = bpf_map_lookup_elem(&timeouts, &task);
	if (!timeout || !wait)
		return false;
	if (!timeout->held_ns)
		timeout->key = wait->key;
	if (!wait->key.is_thinned) {
		timeout->site = wait->site;
		timeout->frames_hash = wait->frames_hash;
		timeout->was_copied = wait->key.ending == WALK_COPIED;
	}
	timeout->until_ns = now;
	timeout->ran_ns = wait->ran_ns;
	timeout->retried_ns = 0;
	/* Whoever finds time held must also find the rest. */
	fence();
	__sync_fetch_and_add(&timeout->held_ns, take_sleep(wait, now));
	return true;
}

/* Whether the current thread, whose stacks @scratch holds, is back where it timed out. */
static __always_inline bool is_same_wait(struct scratch *scratch, const struct timeout *timeout,
					 __u64 futex)
{
	if (scratch->key.state != STATE_SLEEPING ||
	    (futex != timeout->key.wakeup.futex &&
	     !is_same_futex(futex, timeout->key.wakeup.futex)))
		return false;
	if (timeout->site && timeout->site != wait_site(STATE_SLEEPING))
		return false;
	if (scratch->key.is_thinned)
		return true;
	chunk_stack(scratch, false, false);

	bool is_copy = scratch->key.ending == WALK_COPIED;

	if (is_copy == timeout->was_copied && scratch->chunking.id != timeout->frames_hash)
		return false;
	/* A copy's callers are unknown, unless a runtime gave them. Its own lock needs none. */
	return !(is_copy || timeout->was_copied) || scratch->cursor.resumptions ||
	       (scratch->key.runtimes && (!is_copy || scratch->key.wakeup.futex_frame));
}

/*
 * For the current thread, which begins a wait @now, perhaps on a @futex. Returns whether that is a
 * retry. On its way to one it may be preempted, or wait for a mutex.
 */
VERIFIED_ONCE int follow_timeout(struct lane *lane, struct scratch *scratch, __u64 futex,
				 int is_timed, __u64 now)
{
	__u64 task = bpf_get_current_task();
	struct timeout *timeout = find_timeout(task);

	if (!scratch || !timeout)
		return false;
	if (may_retry(timeout, task)) {
		if (is_same_wait(scratch, timeout, futex)) {
			timeout->retried_ns = now;
			return true;
		}
		if (scratch->key.state == STATE_RUNNABLE ||
		    (futex && !is_timed && !is_same_futex(futex, timeout->key.wakeup.futex) &&
		     futex - timeout->key.wakeup.futex + NEARBY_BYTES < 2 * NEARBY_BYTES))
			return false;
	}
	scratch->saved_key = scratch->key;
	count_timeout(lane, scratch, timeout, WAKER_TIMEOUT);
	scratch->key = scratch->saved_key;
	return false;
}

static __always_inline void forget_timeout(const struct workplace *place, __u64 task)
{
	count_timeout(place->lane, place->scratch, find_timeout(task), WAKER_TIMEOUT);
	bpf_map_delete_elem(&timeouts, &task);
}

/* Only a window's end counts the waits that go on. Before that, they may yet get a waker. */
static long sweep_task(void *map, const __u64 *task, struct wait *wait, struct sweep *sweep)
{
	if (sweep_wait(map, task, wait, sweep))
		return 1;

	struct timeout *timeout = settings.min_waker_ns ? find_timeout(*task) : NULL;

	if (!timeout)
		return 0;
	/* As in count_timeout(). What tells a retry was written before the time too. */
	fence();
	if (sweep->only_keeps && (is_retry(timeout, wait) || may_retry(timeout, *task))) {
		sweep->scratch->key = timeout->key;
		count_wait(sweep->lane, sweep->scratch, 0, 0);
	} else {
		count_timeout(sweep->lane, sweep->scratch, timeout, WAKER_TIMEOUT);
	}
	return 0;
}
