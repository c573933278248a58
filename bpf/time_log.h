/*
 * When each count was added to. A lane takes a block of its generation's log at a time, so CPUs
 * share the memory but no cache line. Only user space reads another's block, after leave().
 */
#pragma once

#include "bpf/stack_store.h"

#define ENTRIES_SEARCHED 8

/* Both generations, one after the other. */
SHARED_ARRAY(time_log, struct count_time);

static __always_inline bool time_log_is_half_full(const struct scratch *scratch)
{
	return generation_of(scratch)->time_blocks > settings.time_blocks / 2;
}

/* The place of a new block's first entry among both generations', or -1 when this one is full. */
static __always_inline __s64 take_time_block(const struct scratch *scratch)
{
	__u64 block = __sync_fetch_and_add(&generation_of(scratch)->time_blocks, 1);

	if (block == settings.time_blocks / 2)
		wake_recorder();
	if (block >= settings.time_blocks)
		return -1;
	return (scratch->walk.generation * settings.time_blocks + block) * TIME_BLOCK_ENTRIES;
}

/* Samples of one count and tick share an entry, or a storm of events would flood user space. */
static __always_inline bool add_to_recent_time(const struct scratch *scratch, __u32 next)
{
	for (__u32 i = 0; i < ENTRIES_SEARCHED && next; i++) {
		struct count_time *entry = array_at(&time_log, --next);

		if (!entry || entry->ns / TIME_TICK_NS != scratch->logged_tick)
			break;
		if (entry->count == scratch->count_number) {
			entry->samples++;
			entry->weight += scratch->weight;
			return true;
		}
		if (!(next % TIME_BLOCK_ENTRIES))
			break;
	}
	return false;
}

VERIFIED_ONCE int add_time(struct lane *lane, struct scratch *scratch, __u64 ns)
{
	if (!lane || !scratch)
		return 0;
	ns += control.epoch_offset_ns;

	__u32 *next = &lane->next_time[scratch->walk.generation % GENERATIONS];
	bool is_same_tick = ns / TIME_TICK_NS == scratch->logged_tick;

	scratch->logged_tick = ns / TIME_TICK_NS;
	if (is_same_tick && scratch->key.state == STATE_RUNNING &&
	    add_to_recent_time(scratch, *next))
		return 0;

	__s64 position = *next % TIME_BLOCK_ENTRIES ? *next : take_time_block(scratch);
	struct count_time *entry = array_at(&time_log, position);

	if (!entry) {
		__sync_fetch_and_add(&generation_of(scratch)->lost_times, 1);
		return 0;
	}
	*next = position + 1;
	*entry = (struct count_time){ ns, scratch->weight, scratch->count_number, 1 };
	return 0;
}

/* For what was just added to a count: a sample at @ns, or a wait from then on. */
static __always_inline void log_time(struct lane *lane, struct scratch *scratch, __u64 ns)
{
	if (settings.time_blocks)
		add_time(lane, scratch, ns);
}
