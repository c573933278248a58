/*
 * Bounds the programs' share of each CPU. As their debt grows, ever fewer events are walked, and
 * the others are only counted; if that too costs too much, user space switches the event off. The
 * chance of a walk follows from the past alone and is stored with the count, so it can be undone.
 */
#pragma once

#include "bpf/sample.h"
#include "bpf/time_log.h"

/* The first half of a burst is walked whole. In the second, each level halves the walks. */
#define FREE_DEBT_NS (BUDGET_BURST_NS / 2)
#define LEVELS 16
#define SHORTEST_LEVEL_NS ((BUDGET_BURST_NS - FREE_DEBT_NS) / LEVELS)
#define RESUME_LEVEL (LEVELS - 4)
/* A run that takes far longer than those before it was preempted, as by a hypervisor. */
#define CREDIBLE_WALK_NS 400000
#define CREDIBLE_COUNT_NS 1000
/* Reading the clock is much of what counting costs, so only some counts are timed. */
#define TIMED_COUNTS_APART 7
#define COST_RECALL_NS 1000000000
#define COSTLY_WALKS_IN_A_ROW 16
#define LONGEST_REFILL_NS (1ULL << 40)
/* A walk within this part of the period is too short to distort anything. */
#define NEGLIGIBLE_PART 50

/* Each is one CPU's own. User space reads single words, and a stale one only delays it. */
SHARED_ARRAY(budgets, struct budget);

static __always_inline __u64 running_mean(__u64 mean, __u64 value)
{
	return mean ? (7 * mean + value) / 8 : value;
}

/* Each event has an equal part of a CPU's budget, so that a storm of one spares the others. */
static __always_inline struct budget *event_budget(__u32 event)
{
	return array_at(&budgets, bpf_get_smp_processor_id() * settings.event_count + event);
}

/* Waits come with no event but the first. */
static __always_inline struct budget *cpu_budget(void)
{
	return event_budget(0);
}

static __always_inline const volatile struct event_settings *
settings_of(const struct budget *budget)
{
	return &settings.events[budget->event & settings.event_mask];
}

/* Starts the meter for this run of a program. */
VERIFIED_ONCE int budget_begin(struct budget *budget)
{
	if (!budget)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__u64 passed = smaller(now - budget->began_ns, LONGEST_REFILL_NS);

	/* Or a thread that shares its CPU would bear the budget of the others' time too. */
	if (settings_of(budget)->is_clock && !settings.waits &&
	    now - budget->costly_ns < COST_RECALL_NS &&
	    !budget->buckets[PRIORITY_USUAL].is_overflowing)
		passed = smaller(passed, settings_of(budget)->interval_ns + budget->walk_ns);

	/* By difference, so that rounding does not add up over very short intervals. */
	__u64 earlier = budget->began_ns % (1 << BUDGET_SHARE_SHIFT);
	__u64 refill = ((earlier + passed) * settings.budget_share >> BUDGET_SHARE_SHIFT) -
		       (earlier * settings.budget_share >> BUDGET_SHARE_SHIFT);

	/* Each leaves a quarter to the one below. */
	for (int i = 0; i < PRIORITIES; i++, refill -= refill / 4)
		budget->buckets[i].debt_ns -= smaller(budget->buckets[i].debt_ns, refill);
	budget->began_ns = now;
	budget->priority = PRIORITY_USUAL;
	budget->walks = false;
	return 0;
}

/* Decides whether the event at hand is walked. Returns false if even counting is too much. */
VERIFIED_ONCE int budget_admit(struct budget *budget, __u64 priority)
{
	if (!budget || priority >= PRIORITIES)
		return false;

	struct bucket *bucket = &budget->buckets[priority];
	/* Where one walk spanned many levels, the next would be too unlikely to stand for much. */
	__u64 level_ns = larger(SHORTEST_LEVEL_NS, budget->longest_walk_ns / 2);
	__u64 level = bucket->debt_ns > FREE_DEBT_NS ?
			      (bucket->debt_ns - FREE_DEBT_NS) / level_ns + 1 :
			      0;
	__u64 thinning = 0;

	if (bucket->is_overflowing) {
		bucket->is_overflowing = level > RESUME_LEVEL;
	} else if (level > LEVELS) {
		/* First, since the recorder looks at it when it wakes. */
		bucket->is_overflowing = true;
		if (!settings.waits)
			wake_recorder();
	}
	/* Once walks cost an eighth of what counting does, fewer of them would save little. */
	while (thinning < LEVELS && thinning < level &&
	       budget->count_ns << thinning < 8 * budget->walk_ns)
		thinning++;
	budget->priority = priority;
	budget->thinning = thinning;
	if (thinning)
		budget->costly_ns = budget->began_ns;
	budget->walks = !thinning || !(bpf_get_prandom_u32() & ((1 << thinning) - 1));
	return !bucket->is_overflowing;
}

/* Stops the meter. */
VERIFIED_ONCE int budget_end(struct budget *budget)
{
	if (!budget)
		return 0;

	bool is_timed = budget->walks || !(budget->counted++ % TIMED_COUNTS_APART);
	__u64 cost = is_timed ? bpf_ktime_get_ns() - budget->began_ns : budget->count_ns;

	budget->ended_ns = budget->began_ns + cost;
	if (budget->walks) {
		cost = smaller(cost, larger(CREDIBLE_WALK_NS, 4 * budget->walk_ns));
		budget->longest_walk_ns = larger(cost, budget->longest_walk_ns * 63ULL / 64);
		budget->walk_ns = running_mean(budget->walk_ns, cost);
	} else if (is_timed) {
		cost = smaller(cost, CREDIBLE_COUNT_NS + 8 * budget->count_ns);
		budget->count_ns = running_mean(budget->count_ns, cost);
	}
	budget->totals.spent_ns += cost;
	/*
	 * A walk also empties caches, which the thread pays for after the meter has stopped. The
	 * walks that are thinned are the large ones.
	 */
	if (budget->walks)
		cost += budget->thinning ? cost * 2 / 3 : cost / 3;
	for (int i = 0; i < PRIORITIES && i <= budget->priority; i++)
		budget->buckets[i].debt_ns += cost;
	return 0;
}

/* For a cost that the meter has not seen. */
static __always_inline void budget_charge(struct budget *budget, __u64 cost_ns)
{
	budget->totals.spent_ns += cost_ns;
	budget->buckets[PRIORITY_USUAL].debt_ns += cost_ns;
}

/* As capture_sample(), but with no stacks where budget_admit() chose no walk. */
static __always_inline void capture_admitted(void *ctx, struct scratch *scratch,
					     const struct budget *budget, bool in_kernel)
{
	if (budget->walks)
		capture_sample(ctx, scratch, in_kernel);
	else
		scratch->key.is_thinned = begin_current_key(scratch);
	scratch->key.thinning = budget->thinning;
	scratch->key.event = budget->event;
}

/* Chosen at random within each period: a fixed stride falls in step with events that take turns. */
static __always_inline bool is_chosen_event(struct budget *budget)
{
	__u64 period = settings_of(budget)->counted_period;

	if (period <= 1)
		return true;
	if (!budget->events_passed) {
		__u64 random = (__u64)bpf_get_prandom_u32() << 32;

		budget->chosen_event = (random | bpf_get_prandom_u32()) % period;
	}

	bool is_chosen = budget->events_passed == budget->chosen_event;

	if (++budget->events_passed >= period)
		budget->events_passed = 0;
	return is_chosen;
}

/* Follows budget_begin(). */
static __always_inline void take_sample(void *ctx, const struct workplace *place,
					struct budget *budget, bool in_kernel, __u64 weight)
{
	budget_admit(budget, settings.waits ? PRIORITY_CLOCK : PRIORITY_USUAL);
	enter(place);
	place->lane->taken[place->scratch->walk.generation % GENERATIONS]++;
	capture_admitted(ctx, place->scratch, budget, in_kernel);
	if (count_sample(place->scratch, weight))
		log_sample(place->lane, place->scratch, budget->began_ns);
	leave(place);
	budget_end(budget);
}

/*
 * The clock runs on during a walk, so a thread with costly stacks gets more samples for the same
 * work. The periods that a walk spans whole have no sample anyway.
 */
static __always_inline void note_own_time(struct budget *budget, __u64 period)
{
	__u64 charged = (budget->ended_ns - budget->began_ns) % period;

	charged -= smaller(charged, period / NEGLIGIBLE_PART);
	budget->own_ns = smaller(budget->own_ns + charged, 2 * period);
}

/*
 * On a crowded CPU a thread's turn can end before its walks are thinned, however costly they are.
 * Copies are left out: they are costly in any program, but only until its tables are in.
 */
static __always_inline void note_costly_walks(struct budget *budget, const struct scratch *scratch)
{
	__u64 share_ns =
		settings_of(budget)->interval_ns * settings.budget_share >> BUDGET_SHARE_SHIFT;

	if (budget->walk_ns + budget->walk_ns / 3 <= share_ns || scratch->key.ending == WALK_COPIED)
		budget->costly_walks = 0;
	else if (budget->costly_walks < COSTLY_WALKS_IN_A_ROW)
		budget->costly_walks++;
	else
		budget->costly_ns = budget->began_ns;
}

/* Whether this sample of the clock is to be left out, to make up for that. */
static __always_inline bool is_own_sample(struct budget *budget, __u64 period)
{
	if (budget->own_ns < period)
		return false;
	budget->own_ns -= period;
	budget->totals.own_samples++;
	budget->ended_ns = budget->began_ns;
	return true;
}
