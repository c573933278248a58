/*
 * Finds a process's runtimes where the walk has not passed through their files: it began in JIT
 * code, or broke off. The search also announces large files, so that user space looks into them.
 */
#pragma once

#include "bpf/code_ranges.h"
#include "bpf/user_memory.h"

/* Of mappings and the gaps between them. The first bounds the time in an interrupt. */
#define SEARCH_LIMIT 4096
#define UNHURRIED_SEARCH_LIMIT (1 << 17)

/* The shared cache has this key while a search of the process would find nothing. */
static __always_inline __u64 fruitless_search_key(const struct scratch *scratch)
{
	return hash_mix(hash_mix(scratch->thread.program_key, scratch->thread.code_pages),
			scratch->runtime_changes);
}

static __always_inline enum walk_phase begin_search(struct scratch *scratch, enum walk_phase then)
{
	struct walk_cursor *cursor = &scratch->cursor;

	learn_thread(scratch);
	cursor->has_searched = true;
	cursor->phase_after_search = then;
	cursor->runtime = control.runtime_count ? 0 : RUNTIME_KINDS;
	cursor->search_address = 0;
	cursor->searches_left = is_foreign(scratch) ? UNHURRIED_SEARCH_LIMIT : SEARCH_LIMIT;
	return PHASE_RECALL_RUNTIMES;
}

/* Where the next kind of runtime was last seen in this process, or 0 if none is left. */
static __always_inline __u64 next_runtime_place(struct scratch *scratch)
{
	struct walk_cursor *cursor = &scratch->cursor;

#pragma GCC unroll 1
	for (__u32 i = 0; i < RUNTIME_KINDS; i++) {
		if (cursor->runtime >= RUNTIME_KINDS)
			break;

		__u64 address = shared_cache_find(runtime_place_key(scratch, cursor->runtime++));

		if (address)
			return address;
	}
	return 0;
}

VERIFIED_ONCE int recall_runtime(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk_cursor *cursor = &scratch->cursor;
	__u64 address = next_runtime_place(scratch);

	if (address) {
		find_range(scratch, address);
		return PHASE_RECALL_RUNTIMES;
	}
	if (cursor->runtimes || shared_cache_find(fruitless_search_key(scratch)))
		return cursor->phase_after_search;
	return PHASE_SEARCH_RUNTIMES;
}

/* Looks at the next mapping. */
VERIFIED_ONCE int search_mapping(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk_cursor *cursor = &scratch->cursor;
	__u64 address = cursor->search_address;
	bool is_mapped = vma_find(&scratch->vmas, address);

	cursor->search_address = scratch->vmas.end;
	if (is_mapped && maps_large_code_file(&scratch->vmas))
		find_range(scratch, address);
	if (cursor->search_address != LAST_ADDRESS && --cursor->searches_left)
		return PHASE_SEARCH_RUNTIMES;
	if (!cursor->runtimes)
		shared_cache_store(fruitless_search_key(scratch), true);
	return cursor->phase_after_search;
}
