/*
 * Stacks and counts. Each is a log that only grows, with an index to find what is there already.
 * An entry that two CPUs both add stands twice in its log, which does no harm, so nothing locks.
 */
#pragma once

#include "bpf/maps.h"

#define PROBE_LIMIT 8

static __always_inline struct generation *generation_of(const struct scratch *scratch)
{
	return &control.generations[scratch->walk.generation % GENERATIONS];
}

static __always_inline __u64 *index_slot(void *index, const struct scratch *scratch, __u64 hash,
					 __u32 probe)
{
	return array_at(index, scratch->walk.generation * settings.index_slots +
				       (((hash >> 32) + probe) & (settings.index_slots - 1)));
}

static __always_inline void wake_recorder(void)
{
	struct record_header record = { .type = RECORD_WAKEUP };

	bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

/* The place of a new entry among both generations', or -1 when this one is full. */
static __always_inline __s64 log_append(const struct scratch *scratch, __u64 *length)
{
	__u64 position = __sync_fetch_and_add(length, 1);

	if (position == settings.capacity / 2)
		wake_recorder();
	if (position >= settings.capacity)
		return -1;
	return scratch->walk.generation * settings.capacity + position;
}

static __always_inline bool store_chunk(struct scratch *scratch, __u64 id, const __u64 *frames,
					__u64 count)
{
	__u64 *slot = NULL;

	for (__u32 probe = 0; probe < PROBE_LIMIT; probe++) {
		slot = index_slot(&chunk_index, scratch, id, probe);
		if (!slot || *slot == id)
			return slot;
		if (!*slot)
			break;
	}

	struct stack_chunk *chunk =
		array_at(&chunks, log_append(scratch, &generation_of(scratch)->chunks));

	if (!chunk)
		return false;
	chunk->id = id;
	chunk->parent = scratch->chunking.id;
	OPAQUE(count);
	if (count < CHUNK_FRAMES) {
		__builtin_memset(chunk->frames, 0, sizeof(chunk->frames));
		bpf_probe_read_kernel(chunk->frames, count * sizeof(__u64), frames);
	} else {
		__builtin_memcpy(chunk->frames, frames, sizeof(chunk->frames));
	}
	/* No fence: other CPUs read only the slot, and user space reads the chunk after leave(). */
	*slot = id;
	return true;
}

VERIFIED_ONCE int add_chunk(struct scratch *scratch, __u64 id, __u64 first, __u64 count)
{
	if (!scratch)
		return false;

	const __u64 *frames = scratch->chunking.kernel ?
				      &scratch->kernel_frames[first % MAX_KERNEL_FRAMES] :
				      &scratch->walk.frames[first % MAX_USER_FRAMES];

	return store_chunk(scratch, id, frames, count);
}

/* Takes the outermost frames that remain, so that stacks with a common root share chunks. */
VERIFIED_ONCE int chunk_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	struct chunk_cursor *cursor = &scratch->chunking;
	__u64 count = cursor->remaining < CHUNK_FRAMES ? cursor->remaining : CHUNK_FRAMES;
	__u64 first = cursor->remaining - count;
	const __u64 *frames = cursor->kernel ? &scratch->kernel_frames[first % MAX_KERNEL_FRAMES] :
					       &scratch->walk.frames[first % MAX_USER_FRAMES];
	__u64 id = cursor->id;

	for (__u64 i = 0; i < CHUNK_FRAMES && i < count; i++)
		id = hash_mix(id, frames[i]);
	if (cursor->store && !add_chunk(scratch, id, first, count))
		cursor->failed = true;
	cursor->id = id;
	cursor->remaining = first;
	return cursor->failed || !first;
}
DEFINE_LOOP(chunk_step)

/* Leaves the stack's id in @scratch->chunking.id. */
static __always_inline bool chunk_stack(struct scratch *scratch, bool kernel, bool store)
{
	scratch->chunking = (struct chunk_cursor){
		.remaining = kernel ? scratch->kernel_depth : scratch->walk.depth,
		.kernel = kernel,
		.store = store,
	};
	/* Most stacks need no loop, each turn of which is a further call. */
	if (scratch->chunking.remaining && !chunk_step(scratch) && !chunk_step(scratch))
		chunk_step_loop(scratch, MAX_USER_FRAMES / CHUNK_FRAMES);
	return !scratch->chunking.failed;
}

static __always_inline __u64 hash_key(const struct count_key *key)
{
	const __u64 *words = (const __u64 *)key;
	__u64 hash = 0;

	for (__u32 i = 0; i < sizeof(*key) / sizeof(*words); i++)
		hash = hash_mix(hash, words[i]);
	return hash;
}

/* A JIT reuses addresses, and its jitdump says when. So its samples are kept apart in time. */
static __always_inline void note_time(struct scratch *scratch)
{
	scratch->key_ns = bpf_ktime_get_ns();
	if (!has_mark(control.marks.processes_without_jitdump, scratch->key.process))
		scratch->key_hash = hash_mix(scratch->key_hash, scratch->key_ns >> JIT_EPOCH_SHIFT);
}

static __always_inline void note_count(struct scratch *scratch, __u32 position)
{
	scratch->count_number = position - scratch->walk.generation * settings.capacity;
}

static __always_inline void hash_count(struct scratch *scratch)
{
	scratch->key_hash = hash_key(&scratch->key);
	scratch->key_ns = 0;
	if (scratch->key.process)
		note_time(scratch);
}

/* Adds to the count of @scratch->key. Returns false if there is none, having chosen its slot. */
VERIFIED_ONCE int add_to_count(struct scratch *scratch)
{
	if (!scratch)
		return false;
	hash_count(scratch);
	for (__u32 probe = 0; probe < PROBE_LIMIT; probe++) {
		const __u64 *slot = index_slot(&count_index, scratch, scratch->key_hash, probe);

		scratch->key_probe = probe;
		if (!slot || !*slot)
			break;

		__u32 position = *slot - 1;
		struct count *count = array_at(&counts, position);

		if (count && count->hash == scratch->key_hash) {
			__sync_fetch_and_add(&count->samples, scratch->samples);
			__sync_fetch_and_add(&count->weight, scratch->weight);
			count->last_ns = scratch->key_ns;
			note_count(scratch, position);
			return true;
		}
	}
	return false;
}

/* Follows an add_to_count() that found none. Returns false if there is no room. */
VERIFIED_ONCE int add_new_count(struct scratch *scratch)
{
	if (!scratch)
		return false;

	__s64 position = log_append(scratch, &generation_of(scratch)->counts);
	struct count *count = array_at(&counts, position);

	if (!count)
		return false;
	note_count(scratch, position);
	count->hash = scratch->key_hash;
	count->samples = scratch->samples;
	count->weight = scratch->weight;
	count->key = scratch->key;
	count->first_ns = count->last_ns = scratch->key_ns;
	/* Other CPUs must not add to it before it is written. They get its address from the slot.
	 */
	fence();

	__u64 *slot = index_slot(&count_index, scratch, scratch->key_hash, scratch->key_probe);

	if (slot)
		*slot = position + 1;
	return true;
}

/* Puts the stacks' ids in @scratch->key. Returns false if asked to @store them with no room. */
VERIFIED_ONCE int identify_stacks(struct scratch *scratch, int store)
{
	if (!scratch)
		return false;

	bool stored = !scratch->kernel_depth || chunk_stack(scratch, true, store);

	scratch->key.kernel_stack = scratch->kernel_depth ? scratch->chunking.id : 0;
	stored &= chunk_stack(scratch, false, store);
	scratch->key.user_stack =
		scratch->key.ending == WALK_COPIED ? scratch->walk.copy_id : scratch->chunking.id;
	return stored;
}

static __always_inline void clear_stacks(struct scratch *scratch)
{
	scratch->walk.depth = 0;
	scratch->kernel_depth = 0;
}

/* Returns false if it was lost. */
static __always_inline bool count_sample(struct scratch *scratch, __u64 weight)
{
	scratch->samples = 1;
	scratch->weight = weight;

	/* Where stacks seldom recur, storing them at once spares a second pass. */
	bool is_stored = scratch->last_count_was_new && identify_stacks(scratch, true);

	if (!is_stored)
		identify_stacks(scratch, false);
	/* A count that exists has had its stacks stored. */
	scratch->last_count_was_new = !add_to_count(scratch);
	if (!scratch->last_count_was_new ||
	    ((is_stored || identify_stacks(scratch, true)) && add_new_count(scratch)))
		return true;
	__sync_fetch_and_add(&generation_of(scratch)->lost, 1);
	return false;
}
