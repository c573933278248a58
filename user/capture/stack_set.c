#include "capture/stack_set.h"

#include <string.h>

#include "base/containers.h"

#define FEWEST_SLOTS 64
#define INDEX_AHEAD 16
#define CACHE_LINE 64

struct chunk_slot {
	/* The lower half of the id, which spares reading other chunks. */
	uint32_t tag;
	/* Counted from 1, or 0 in an empty slot. */
	uint32_t place;
};

void stack_set_deinit(struct stack_set *set)
{
	arrfree(set->chunks);
	free(set->slots);
	*set = (struct stack_set){};
}

void stack_set_add_chunks(struct stack_set *set, const struct stack_chunk *chunks, size_t count)
{
	if (count)
		memcpy(arraddnptr(set->chunks, count), chunks, count * sizeof(*chunks));
}

/* An id is a hash already. */
static struct chunk_slot *slot_at(const struct stack_set *set, __u64 id, size_t probe)
{
	return &set->slots[((id >> 32) + probe) & (set->slot_count - 1)];
}

/* The slot that has @id, or the empty one where it belongs. One that is not @sure reads no chunk.
 */
static inline struct chunk_slot *find_slot(const struct stack_set *set, __u64 id, bool sure)
{
	for (size_t probe = 0;; probe++) {
		struct chunk_slot *slot = slot_at(set, id, probe);

		if (!slot->place ||
		    (slot->tag == (uint32_t)id && (!sure || set->chunks[slot->place - 1].id == id)))
			return slot;
	}
}

static void index_chunks(struct stack_set *set)
{
	size_t count = arrlenu(set->chunks);

	if (count > set->slot_count / 2) {
		set->slot_count = FEWEST_SLOTS;
		while (count > set->slot_count / 2)
			set->slot_count *= 2;
		free(set->slots);
		set->slots = xcalloc(set->slot_count, sizeof(*set->slots));
		set->indexed = 0;
	}
	for (size_t i = set->indexed; i < count; i++) {
		__builtin_prefetch(
			slot_at(set, set->chunks[MIN(i + INDEX_AHEAD, count - 1)].id, 0));
		*find_slot(set, set->chunks[i].id, true) =
			(struct chunk_slot){ set->chunks[i].id, i + 1 };
	}
	set->indexed = count;
}

/* Where it is complete this writes nothing, so several threads may then look up at once. */
static inline void complete_index(struct stack_set *set)
{
	if (set->indexed < arrlenu(set->chunks))
		index_chunks(set);
}

const struct stack_chunk *stack_set_find(struct stack_set *set, __u64 id)
{
	complete_index(set);

	uint32_t place = set->slots ? find_slot(set, id, true)->place : 0;

	return place ? &set->chunks[place - 1] : NULL;
}

/* Returns the chunk that is all but sure to have @id, or NULL. */
static const struct stack_chunk *prefetch_chunk(const struct stack_set *set, __u64 id)
{
	uint32_t place = find_slot(set, id, false)->place;

	if (!place)
		return NULL;
	for (size_t at = 0; at < sizeof(*set->chunks); at += CACHE_LINE)
		__builtin_prefetch((const char *)&set->chunks[place - 1] + at);
	return &set->chunks[place - 1];
}

void stack_set_prefetch(struct stack_set *set, __u64 ids[static PREFETCHED_STACKS])
{
	const struct stack_chunk *chunks[PREFETCHED_STACKS];
	size_t count = PREFETCHED_STACKS;

	complete_index(set);
	for (size_t level = 0; set->slots && count && level < MAX_USER_FRAMES / CHUNK_FRAMES;
	     level++) {
		size_t left = 0;

		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(slot_at(set, ids[i], 0));
		for (size_t i = 0; i < count; i++)
			chunks[i] = prefetch_chunk(set, ids[i]);
		for (size_t i = 0; i < count; i++) {
			if (chunks[i] && chunks[i]->parent)
				ids[left++] = chunks[i]->parent;
		}
		count = left;
	}
}

__u64 stack_set_add(struct stack_set *set, const __u64 *frames, size_t depth)
{
	__u64 id = 0;

	while (depth) {
		struct stack_chunk chunk = { .parent = id };
		size_t count = MIN(depth, CHUNK_FRAMES);

		depth -= count;
		for (size_t i = 0; i < count; i++) {
			chunk.frames[i] = frames[depth + i];
			id = hash_mix(id, chunk.frames[i]);
		}
		chunk.id = id;
		if (!stack_set_find(set, id))
			arrput(set->chunks, chunk);
	}
	return id;
}

bool stack_set_fetch(struct stack_set *set, struct stack_set *other, __u64 id)
{
	/* A set that has a chunk also has its parents. */
	while (id && !stack_set_find(set, id)) {
		const struct stack_chunk *chunk = stack_set_find(other, id);

		if (!chunk)
			return false;
		arrput(set->chunks, *chunk);
		id = chunk->parent;
	}
	return true;
}

size_t stack_set_read(struct stack_set *set, __u64 id, __u64 frames[static MAX_USER_FRAMES])
{
	const struct stack_chunk *chunk;
	size_t depth = 0;

	for (; id && depth < MAX_USER_FRAMES && (chunk = stack_set_find(set, id));
	     id = chunk->parent) {
		for (size_t i = 0; i < CHUNK_FRAMES && chunk->frames[i] && depth < MAX_USER_FRAMES;
		     i++)
			frames[depth++] = chunk->frames[i];
	}
	return depth;
}
