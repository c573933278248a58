/*
 * Time off the CPU. A thread's stacks are stored as it leaves the CPU, and the time is counted when
 * it comes back, or by a sweep if it stays away.
 */
#pragma once

#include "bpf/budget.h"

/* A wait as long as this is too weighty to stand for others, or for others to stand for it. */
#define LONG_WAIT_NS 10000000
/* With one, a place would too often pass for another. */
#define SITE_BITS 4
#define SWEPT_AT_A_TIME 4096
#define TASK_HASH_BITS 12

struct wait {
	/*
	 * Counted up to here; 0 while the thread runs. Whoever changes it counts the time between.
	 */
	__u64 since_ns;
	__u64 began_ns;
	/* 0 until it only waits for a CPU. */
	__u64 woken_ns;
	__u64 swept_ns;
	/* The thread's CPU time when the wait began, and when the last did that was no preemption.
	 */
	__u64 ran_ns;
	__u64 ran_before_sleep_ns;
	/* Whether there was no room for the stacks. */
	__u64 lost;
	/* Bits of wait_site(): this wait's, and those where the thread's last wait was short. */
	__u64 site;
	__u64 short_sites;
	/* Of the user frames, which in a copy are only those that could be walked. */
	__u64 frames_hash;
	struct count_key key;
};

/* By the address of the task, which an exec does not change. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct wait);
} waits SEC(".maps");

/* How many of those have each hash. Most threads out of scope find 0 here, and need no lookup. */
__u32 waits_by_hash[1 << TASK_HASH_BITS] = {};

/* A task is larger than 4 KB, so the bits above those tell neighbours apart. */
static __always_inline __u64 task_hash(__u64 task)
{
	return (task >> 12) % (1 << TASK_HASH_BITS);
}

static __always_inline __u32 *waits_like(__u64 task)
{
	return &waits_by_hash[task_hash(task)];
}

static __always_inline bool may_have_wait(__u64 task)
{
	return *(volatile __u32 *)waits_like(task);
}

static __always_inline struct wait *find_wait(__u64 task)
{
	return bpf_map_lookup_elem(&waits, &task);
}

static __always_inline long add_blank_wait(__u64 task)
{
	static const struct wait blank = {};

	__sync_fetch_and_add(waits_like(task), 1);

	long error = bpf_map_update_elem(&waits, &task, &blank, BPF_NOEXIST);

	if (error)
		__sync_fetch_and_add(waits_like(task), -1);
	return error;
}

static __always_inline void delete_wait(__u64 task)
{
	if (!bpf_map_delete_elem(&waits, &task))
		__sync_fetch_and_add(waits_like(task), -1);
}

static __always_inline __u64 cpu_time(__u64 task)
{
	return BPF_CORE_READ((struct task_struct *)task, se.sum_exec_runtime);
}

/*
 * Some kernels do not show every switch to a thread. If it has run since @wait began, the wait
 * ended that long before @now.
 */
static __always_inline __u64 waited_until(const struct wait *wait, __u64 task, __u64 now)
{
	__u64 ran_before = *(volatile __u64 *)&wait->ran_ns;
	__u64 ran = cpu_time(task) - ran_before;

	return ran < now ? now - ran : now;
}

static __always_inline enum thread_state waiting_state(struct task_struct *task, __u32 state)
{
	if (state == TASK_RUNNING)
		return STATE_RUNNABLE;
	/*
	 * Idle kernel threads and vfork() also sleep uninterruptibly, but say so in further bits.
	 */
	if (state & TASK_UNINTERRUPTIBLE &&
	    (BPF_CORE_READ_BITFIELD(task, in_iowait) || !(state & (TASK_NOLOAD | TASK_WAKEKILL))))
		return STATE_DISK;
	return STATE_SLEEPING;
}

/* A wakeup on another CPU can change the task's own state before the switch is over. */
static __always_inline enum thread_state leaving_state(struct bpf_raw_tracepoint_args *ctx,
						       struct task_struct *task)
{
	bool is_preempted = (__u8)ctx->args[0];

	if (is_preempted)
		return STATE_RUNNABLE;
	return waiting_state(task, settings.has_prev_state ? ctx->args[3] : task->__state);
}

/* A few bits that stand for the place in its program where the current thread is. */
static __always_inline __u64 wait_site(enum thread_state state)
{
	/* It can be preempted anywhere, which would set every bit. */
	if (state == STATE_RUNNABLE)
		return 1;

	const struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 hash = hash_mix(instruction_pointer(registers), stack_pointer(registers)), bits = 0;

	for (int i = 0; i < SITE_BITS; i++, hash <<= 6)
		bits |= 1ULL << (hash >> 58);
	return bits;
}

static __always_inline void count_lost_wait(struct lane *lane, struct scratch *scratch)
{
	lane->taken[scratch->walk.generation % GENERATIONS]++;
	__sync_fetch_and_add(&generation_of(scratch)->lost, 1);
}

/* Stores the stacks in @scratch for a wait of @task. One that is @first yields to any other. */
VERIFIED_ONCE int begin_wait(struct lane *lane, struct scratch *scratch, __u64 task, __u64 now,
			     int first)
{
	if (!lane || !scratch)
		return 0;

	struct wait *wait = find_wait(task);

	if (wait && first)
		return 0;
	if (!wait) {
		long error = add_blank_wait(task);

		wait = find_wait(task);
		if (!wait)
			count_lost_wait(lane, scratch);
		if (!wait || (error && first))
			return 0;
	}
	wait->lost = !identify_stacks(scratch, true);
	wait->frames_hash = scratch->chunking.id;
	wait->began_ns = now;
	wait->ran_ns = cpu_time(task);
	if (scratch->key.state != STATE_RUNNABLE)
		wait->ran_before_sleep_ns = wait->ran_ns;
	wait->woken_ns = scratch->key.state == STATE_RUNNABLE ? now : 0;
	wait->site = first ? 0 : wait_site(scratch->key.state);
	wait->key = scratch->key;
	/* A sweep on another CPU must not see the time before the key. */
	fence();
	wait->since_ns = now;
	return 0;
}

/*
 * Counts under the key in @scratch, whose stacks were stored when the wait began. It keeps no time
 * where @start_ns is 0.
 */
VERIFIED_ONCE int count_wait(struct lane *lane, struct scratch *scratch, __u64 nanoseconds,
			     __u64 start_ns)
{
	if (!lane || !scratch)
		return 0;
	scratch->samples = nanoseconds != 0;
	scratch->weight = nanoseconds;
	lane->taken[scratch->walk.generation % GENERATIONS] += scratch->samples;
	if (!add_to_count(scratch) && !add_new_count(scratch))
		__sync_fetch_and_add(&generation_of(scratch)->lost, scratch->samples);
	else if (start_ns)
		log_wait(lane, scratch, start_ns);
	return 0;
}

/* Counts @wait up to @now. With @ends, that is all of it. */
VERIFIED_ONCE int settle_wait(struct lane *lane, struct scratch *scratch, struct wait *wait,
			      __u64 now, int ends)
{
	if (!lane || !scratch || !wait)
		return 0;

	__u64 since = *(volatile __u64 *)&wait->since_ns;

	/* The rest is no older than that, and the exchange below finds out if it is newer. */
	fence();

	__u64 woken = wait->woken_ns, lost = wait->lost;
	__u32 generation = scratch->walk.generation % GENERATIONS;
	bool is_short = now - wait->began_ns < settings.min_block_ns;

	scratch->key = wait->key;
	if (!since)
		return 0;
	if (now - wait->began_ns >= LONG_WAIT_NS)
		scratch->key.thinning = 0;

	/* One that goes on may yet last long enough. A sum of waits has no start or end. */
	bool is_timed = (!ends || now - wait->began_ns >= TIME_TICK_NS) &&
			scratch->key.state != STATE_WAITING;

	if (!ends && (is_short || since >= now))
		/* User space keeps a stack for as long as counts refer to it. */
		return lost ? 0 : count_wait(lane, scratch, 0, 0);
	if (ends)
		since = __sync_lock_test_and_set(&wait->since_ns, 0);
	else if (__sync_val_compare_and_swap(&wait->since_ns, since, now) != since)
		return 0;
	if (!since || since >= now)
		return 0;
	if (is_short) {
		lane->short_waits[generation]++;
		lane->short_wait_ns[generation] += now - since;
		return 0;
	}
	if (lost) {
		count_lost_wait(lane, scratch);
		return 0;
	}
	woken = !woken || woken > now ? now : woken < since ? since : woken;
	if (woken > since)
		count_wait(lane, scratch, woken - since, is_timed ? since : 0);
	scratch->key.state = STATE_RUNNABLE;
	scratch->key.wakeup = (struct wakeup){};
	return now > woken ? count_wait(lane, scratch, now - woken, is_timed ? woken : 0) : 0;
}

enum departure {
	DEPARTURE_UNTIMED,
	DEPARTURE_ADMITTED,
	/* Its wait stays open while the thread comes and goes, and waited_until() sums the parts.
	 */
	DEPARTURE_PAUSED,
};

/*
 * For the thread that leaves the CPU in @scratch->key.state: ends a wait that is still open, and
 * says which is to begin. How long that will be is unknown, so it has priority unless the last one
 * from there was short.
 */
VERIFIED_ONCE int depart(struct lane *lane, struct scratch *scratch, struct budget *budget,
			 __u64 task, int dies)
{
	if (!lane || !scratch || !budget)
		return DEPARTURE_UNTIMED;

	struct wait *wait = find_wait(task);
	bool seems_short = wait && !(wait_site(scratch->key.state) & ~wait->short_sites);
	bool is_admitted =
		!dies && budget_admit(budget, seems_short ? PRIORITY_USUAL : PRIORITY_LONG_WAIT);

	if (!is_admitted)
		budget->walks = budget->thinning = 0;
	if (wait && wait->since_ns) {
		if (!dies && !is_admitted && wait->key.state == STATE_WAITING)
			return DEPARTURE_UNTIMED;
		settle_wait(lane, scratch, wait, waited_until(wait, task, budget->began_ns), true);
	}
	if (dies)
		delete_wait(task);
	return dies ? DEPARTURE_UNTIMED : is_admitted ? DEPARTURE_ADMITTED : DEPARTURE_PAUSED;
}

/* For the thread that gets the CPU. Returns whether a wait has ended. */
VERIFIED_ONCE int arrive(struct lane *lane, struct scratch *scratch, __u64 task, __u64 now)
{
	struct wait *wait = find_wait(task);

	if (!lane || !scratch || !wait)
		return false;
	scratch->running_since_ns = now;
	if (wait->key.state == STATE_WAITING)
		return false;
	if (now - wait->began_ns < LONG_WAIT_NS)
		wait->short_sites |= wait->site;
	else
		wait->short_sites &= ~wait->site;
	settle_wait(lane, scratch, wait, now, true);
	return true;
}

/* The idle task waits for nothing, and tasks outside the PID namespace have no stacks. */
static __always_inline bool current_may_wait(struct task_struct *current, const struct lane *lane)
{
	return current_in_scope(current) && !lane->excluded && visible_tid(current);
}

/*
 * The clock fires once after a stretch in which it could not, as when a hypervisor took the CPU
 * away. That time is part of the thread's life, so the sample stands for all the periods missed.
 */
static __always_inline __u64 wall_weight(struct scratch *scratch, __u64 period)
{
	__u64 since = scratch->running_since_ns, now = bpf_ktime_get_ns();
	__u64 periods = since ? (now - since + period / 2) / period : 1;

	scratch->running_since_ns = now;
	return periods > 1 ? periods * period : period;
}

struct sweep {
	struct lane *lane;
	struct scratch *scratch;
	__u64 now;
	bool ends;
	/* It counts no time, and only has user space keep the stacks. */
	bool only_keeps;
	bool paused;
	__u16 swept;
};

/* Pauses before it holds the CPU long, and where the maps need a drain. The next call goes on with
 * those that are left. */
static __always_inline bool sweep_pauses(struct sweep *sweep)
{
	sweep->paused = generation_of(sweep->scratch)->counts > settings.capacity / 2 ||
			time_log_is_half_full(sweep->scratch) || sweep->swept++ == SWEPT_AT_A_TIME;
	return sweep->paused;
}

static long sweep_wait(void *map, const __u64 *task, struct wait *wait, struct sweep *sweep)
{
	if (!wait->since_ns || wait->swept_ns == sweep->now)
		return 0;
	if (sweep_pauses(sweep))
		return 1;
	wait->swept_ns = sweep->now;
	settle_wait(sweep->lane, sweep->scratch, wait,
		    sweep->only_keeps ? wait->began_ns : waited_until(wait, *task, sweep->now),
		    sweep->ends);
	return 0;
}
