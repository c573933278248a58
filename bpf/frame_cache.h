/*
 * Copies of the shared cache's entries for the frames of a stack, laid out as those frames are.
 * Between samples the processor forgets most memory, and the shared cache has each frame in another
 * page. Here they follow each other, and a frame that stays on its stack keeps its place.
 */
#pragma once

#include "bpf/shared_cache.h"

#define FRAME_CACHE_ENTRIES 8192
/* Threads' stacks differ mostly in the high bits of their addresses. */
#define THREADS_APART 613

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, FRAME_CACHE_ENTRIES);
	__type(key, __u32);
	__type(value, struct cache_entry);
} frame_cache SEC(".maps");

static __always_inline struct cache_entry *frame_cache_slot(const struct scratch *scratch,
							    __u32 place)
{
	return array_at(&frame_cache,
			(place + scratch->key.tid * THREADS_APART) % FRAME_CACHE_ENTRIES);
}

/* As shared_cache_find(). A frame's @place is its address over the least size of such frames. */
static __always_inline __u64 frame_cache_find(const struct scratch *scratch, __u32 place, __u64 key)
{
	struct cache_entry *slot = frame_cache_slot(scratch, place);
	__u64 value = cache_entry_value(slot, key);

	if (!value && (value = shared_cache_find(key)))
		cache_entry_set(slot, key, value);
	return value;
}

/* Only for a key whose value can change. Others reach this cache from the shared one. */
static __always_inline void frame_cache_store(const struct scratch *scratch, __u32 place, __u64 key,
					      __u64 value)
{
	cache_entry_set(frame_cache_slot(scratch, place), key, value);
	shared_cache_store(key, value);
}
