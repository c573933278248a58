/*
 * When each count was added to. A lane takes a block of its generation's log at a time, so CPUs
 * share the memory but no cache line. Only user space reads another's block, after leave().
 */
#pragma once

#include "bpf/stack_store.h"

#define ENTRIES_SEARCHED 8
#define DENSE_SAMPLES_NS (TIME_TICK_NS / 2)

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
static __always_inline bool add_to_recent_time(const struct scratch *scratch, __u32 next, __u64 ns)
{
	__u64 tick_start = ns - ns % TIME_TICK_NS;

#pragma nounroll
	for (__u32 i = 0; i < ENTRIES_SEARCHED && next; i++) {
		struct count_time *entry = array_at(&time_log, --next);

		if (!entry || entry->ns - tick_start >= TIME_TICK_NS)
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

static __always_inline void append_time(struct lane *lane, const struct scratch *scratch, __u64 ns)
{
	__u32 *next = &lane->next_time[scratch->walk.generation % GENERATIONS];
	__s64 position = *next % TIME_BLOCK_ENTRIES ? *next : take_time_block(scratch);
	struct count_time *entry = array_at(&time_log, position);

	if (!entry) {
		__sync_fetch_and_add(&generation_of(scratch)->lost_times, 1);
		return;
	}
	*next = position + 1;
	*entry = (struct count_time){ ns, scratch->weight, scratch->count_number, 1 };
}

/* These two are for what was just added to a count. */
static __always_inline void log_wait(struct lane *lane, struct scratch *scratch, __u64 start_ns)
{
	if (settings.time_blocks)
		append_time(lane, scratch, start_ns + control.epoch_offset_ns);
}

static __always_inline void log_sample(struct lane *lane, struct scratch *scratch, __u64 ns)
{
	if (!settings.time_blocks)
		return;
	ns += control.epoch_offset_ns;

	/* At the usual rates this spares a division, and a read of cold memory. */
	bool is_dense = ns - scratch->logged_ns < DENSE_SAMPLES_NS;

	scratch->logged_ns = ns;
	if (!is_dense ||
	    !add_to_recent_time(scratch, lane->next_time[scratch->walk.generation % GENERATIONS],
				ns))
		append_time(lane, scratch, ns);
}
