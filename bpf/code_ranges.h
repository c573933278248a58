/* The executable memory around an address, and the runtime that its file holds. */
#pragma once

#include "bpf/process.h"
#include "bpf/shared_cache.h"
#include "bpf/thread_facts.h"

#define MAX_RUNTIME_FILES 1024

/* By source id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_RUNTIME_FILES);
	__type(key, __u32);
	__type(value, struct runtime);
} runtimes SEC(".maps");

/* Under this key the shared cache has an address in the process's file of runtime @kind. */
static __always_inline __u64 runtime_place_key(const struct scratch *scratch, __u64 kind)
{
	return shared_cache_neighbour(scratch->thread.program_key, kind);
}

static __always_inline const struct runtime *runtime_of_range(const struct code_range *range)
{
	if (!control.runtime_count || frame_tag(range->first_frame) != FRAME_FILE)
		return NULL;
	return array_at(&runtimes, frame_source(range->first_frame));
}

/* Makes the runtime of @scratch->range one of this walk's. */
VERIFIED_ONCE int adopt_runtime(struct scratch *scratch)
{
	const struct runtime *file = scratch ? runtime_of_range(&scratch->range) : NULL;

	if (!file)
		return 0;

	const struct code_range *range = &scratch->range;
	__u64 kind = file->kind;

	OPAQUE(kind);
	if (kind >= RUNTIME_KINDS)
		return 0;

	struct runtime_state *state = &scratch->runtime.states[kind];

	if (state->source != frame_source(range->first_frame))
		bpf_probe_read_kernel(&state->file, sizeof(state->file), file);
	state->source = frame_source(range->first_frame);
	state->file_address = range->start - (__u32)range->first_frame;
	state->is_new_walk = true;
	scratch->cursor.runtimes |= 1U << kind;
	learn_thread(scratch);

	__u64 key = runtime_place_key(scratch, kind);

	if (shared_cache_find(key) != range->start)
		shared_cache_store(key, range->start);
	return 0;
}

/* A process's stacks keep returning to the same few files. */
VERIFIED_ONCE int recall_range(struct scratch *scratch, __u64 address)
{
	for (__u32 i = 0; scratch && i < RECENT_RANGES && i < scratch->recent_count; i++) {
		if (range_holds(&scratch->recent[i].range, address)) {
			scratch->range = scratch->recent[i].range;
			scratch->range_runtime = scratch->recent[i].runtime;
			return true;
		}
	}
	return false;
}

VERIFIED_ONCE int remember_range(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct runtime *file = runtime_of_range(&scratch->range);

	scratch->range_runtime = file ? 1U << file->kind : 0;
	scratch->recent[scratch->recent_count++ % RECENT_RANGES] =
		(struct known_range){ scratch->range, scratch->range_runtime };
	return 0;
}

/* Sets @scratch->range and @scratch->range_runtime. */
static __always_inline enum locate_result find_range(struct scratch *scratch, __u64 address)
{
	if (range_holds(&scratch->range, address))
		return LOCATE_FOUND;
	if (!recall_range(scratch, address)) {
		enum locate_result result = locate_code(scratch, address);

		if (result != LOCATE_FOUND) {
			scratch->range.end = scratch->range.start;
			return result;
		}
		remember_range(scratch);
	}
	if (scratch->range_runtime & ~scratch->cursor.runtimes)
		adopt_runtime(scratch);
	return LOCATE_FOUND;
}

/* @version stands for the process's mappings as they are, or is 0 where nothing does. */
static __always_inline void code_ranges_reset(struct scratch *scratch, __u64 version)
{
	scratch->runtime_changes = *(volatile __u32 *)&control.runtime_changes;

	/* Ids are retired at drains, so what is recalled lasts no longer than one. */
	__u64 key = hash_mix(version, control.drains << 32 | scratch->runtime_changes);

	if (!version || key != scratch->recent_key) {
		scratch->recent_count = 0;
		/* What is looked up from here on must be no older than the counts in the key. */
		fence();
	}
	scratch->recent_key = key;
	scratch->has_mappings_version = version != 0;
	scratch->range.end = scratch->range.start;
}
