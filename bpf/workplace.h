/*
 * The lane and the working memory that a run of a program has to itself. A CPU has one of each,
 * for programs that cannot interrupt each other. Those that can be preempted claim from a pool.
 */
#pragma once

#include "bpf/scope.h"
#include "bpf/stack_store.h"

/* Those of CPUs, then of the pool, then the recorder's. */
struct scratch_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

/* One in each. User space adds them as CPUs come online, and keeps a few ahead. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(values, struct scratch_map);
} later_scratches SEC(".maps");

struct workplace {
	struct lane *lane;
	struct scratch *scratch;
	__u32 index;
};

/* For a lane that is no CPU's. */
static __always_inline struct scratch *scratch_of_lane(__u32 index)
{
	return array_at(&scratches, index - settings.cpus + settings.cpu_scratches);
}

static __always_inline bool find_workplace(struct workplace *place, __u32 index)
{
	*place = (struct workplace){ array_at(&lanes, index), scratch_of_lane(index), index };
	/* The compiler would test both pointers with one OR, which the verifier forbids. */
	if (!place->lane)
		return false;
	OPAQUE(place->scratch);
	return place->scratch;
}

static __always_inline bool has_later_scratch(__u32 number)
{
	return array_at(&later_scratches, number - settings.cpu_scratches);
}

/* Where many CPUs are not online, each takes the next scratch at its first event, and keeps it. */
VERIFIED_ONCE int take_scratch(struct lane *lane)
{
	if (!lane || settings.cpu_scratches == settings.cpus)
		return 0;
	if (!lane->scratch) {
		lane->scratch = __sync_fetch_and_add(&control.scratches_taken, 1) + 1;
		wake_recorder();
	}

	__u32 number = lane->scratch - 1;

	if (number >= settings.cpu_scratches && !has_later_scratch(number) && !lane->excluded &&
	    current_in_scope(bpf_get_current_task_btf()))
		__sync_fetch_and_add(&control.events_without_scratch, 1);
	return number;
}

static __always_inline struct scratch *scratch_of_cpu(struct lane *lane, __u32 cpu)
{
	if (settings.cpu_scratches == settings.cpus)
		return array_at(&scratches, cpu);

	__u32 number = take_scratch(lane);

	if (number < settings.cpu_scratches)
		return array_at(&scratches, number);

	void *later = array_at(&later_scratches, number - settings.cpu_scratches);

	return later ? array_at(later, 0) : NULL;
}

static __always_inline bool find_cpu_workplace(struct workplace *place)
{
	place->index = bpf_get_smp_processor_id();
	place->lane = array_at(&lanes, place->index);
	if (!place->lane)
		return false;
	place->scratch = scratch_of_cpu(place->lane, place->index);
	return place->scratch;
}

/* Tries this CPU's, then the next one's. The exchanges order the lane's memory between CPUs. */
VERIFIED_ONCE int claim_pooled_lane(void)
{
	for (__u32 i = 0; i < 2 * POOLED_LANES_PER_CPU; i++) {
		__u32 index = settings.cpus + (bpf_get_smp_processor_id() * POOLED_LANES_PER_CPU +
					       i) % settings.pooled_lanes;
		struct scratch *scratch = scratch_of_lane(index);

		if (scratch && !__sync_lock_test_and_set(&scratch->is_claimed, true))
			return index;
	}
	return -1;
}

static __always_inline bool claim_workplace(struct workplace *place)
{
	return find_workplace(place, claim_pooled_lane());
}

static __always_inline void release_workplace(const struct workplace *place)
{
	(void)__sync_lock_test_and_set(&place->scratch->is_claimed, false);
}

/*
 * After it switches generations, user space waits for each lane that is odd to move on. Each side
 * stores and then loads in that order, so one of them sees the other's store.
 */
static __always_inline void enter(const struct workplace *place)
{
	__sync_fetch_and_add(&place->lane->sequence, 1);
	fence();
	place->scratch->walk.generation = *(volatile __u32 *)&control.generation;
	/*
	 * All that user space did before the switch must show. With an older count of drains, a
	 * cache would put a retired id into the new generation.
	 */
	fence();
	place->scratch->walk.header.lane = place->index;
}

/* All that the run has written, in the lane and in the generation, is there for the drain. */
static __always_inline void leave(const struct workplace *place)
{
	fence();
	place->lane->sequence++;
}
