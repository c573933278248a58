/* Counts the pages that are held, and clears away those of processes that are gone. */
#pragma once

#include "bpf/held_pages.h"
#include "bpf/waits.h"

/* With no blocks, the count only has user space keep the stack. */
VERIFIED_ONCE int count_held(struct lane *lane, struct scratch *scratch, struct page_owner *owner,
			     __u64 blocks)
{
	if (!lane || !scratch || !owner)
		return 0;
	scratch->samples = blocks != 0;
	scratch->weight = blocks * BLOCK_BYTES;
	scratch->key_hash = hash_key(&scratch->key);
	scratch->key_probe = 0;
	scratch->key_ns = owner->key_ns;
	lane->taken[scratch->walk.generation % GENERATIONS] += scratch->samples;
	if (!add_new_count(scratch))
		__sync_fetch_and_add(&generation_of(scratch)->lost, scratch->samples);
	return 0;
}

static long sweep_owner(void *map, const __u64 *id, struct page_owner *owner, struct sweep *sweep)
{
	if (!owner->process || owner->swept_ns == sweep->now)
		return 0;
	if (sweep_pauses(sweep))
		return 1;
	/* Its key was written before its process. Its blocks change only atomically. */
	fence();
	owner->swept_ns = sweep->now;

	const struct memory_process *process = find_process(owner->process);
	__s32 blocks = owner->blocks;

	if (!process) {
		bpf_map_delete_elem(map, id);
		return 0;
	}
	sweep->scratch->key = owner->key;
	sweep->scratch->key.state |= PAGE_HELD | process->ending;
	count_held(sweep->lane, sweep->scratch, owner, sweep->ends && blocks > 0 ? blocks : 0);
	return 0;
}

static long sweep_region(void *map, const struct region_key *key, struct region *region,
			 struct sweep *sweep)
{
	__u64 owners = 0;

	if (region->swept_ns == sweep->now)
		return 0;
	if (sweep_pauses(sweep))
		return 1;
	region->swept_ns = sweep->now;
	for (int i = 0; i < REGION_BLOCKS; i++)
		owners |= region->owners[i];
	if ((region->is_idle && !owners) || !find_process(key->process))
		bpf_map_delete_elem(map, key);
	else
		region->is_idle = !owners;
	return 0;
}

static __always_inline void forget_process(__u64 key, const struct memory_process *process)
{
	__u64 entries = process->entries_made, enough = settings.memory.capacity / STALE_PART;
	__u64 before = __sync_fetch_and_add(&memory_control.stale_entries, entries);

	bpf_map_delete_elem(&memory_processes, &key);
	if (before <= enough && before + entries > enough)
		wake_recorder();
}

static long sweep_process(void *map, const __u64 *key, struct memory_process *process,
			  struct sweep *sweep)
{
	if (process->ended_ns && process->ended_ns < sweep->now)
		forget_process(*key, process);
	return 0;
}

/* A sweep that ends a window counts what is held, and then lets go of processes that have ended. */
static __always_inline void sweep_held_pages(struct sweep *sweep, bool ends_window)
{
	sweep->ends = ends_window;
	memory_control.stale_entries = 0;
	bpf_for_each_map_elem(&page_owners, sweep_owner, sweep, 0);
	if (!sweep->paused)
		bpf_for_each_map_elem(&regions, sweep_region, sweep, 0);
	if (!sweep->paused && sweep->ends)
		bpf_for_each_map_elem(&memory_processes, sweep_process, sweep, 0);
}
