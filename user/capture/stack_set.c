#include "capture/stack_set.h"

#include <string.h>

#include "base/containers.h"

void stack_set_deinit(struct stack_set *set)
{
	arrfree(set->chunks);
	hmfree(set->places);
	set->indexed = 0;
}

void stack_set_add_chunks(struct stack_set *set, const struct stack_chunk *chunks, size_t count)
{
	if (count)
		memcpy(arraddnptr(set->chunks, count), chunks, count * sizeof(*chunks));
}

static const struct stack_chunk *find_chunk(struct stack_set *set, __u64 id)
{
	for (; set->indexed < arrlenu(set->chunks); set->indexed++)
		hmput(set->places, set->chunks[set->indexed].id, set->indexed);

	ptrdiff_t entry = hmgeti(set->places, id);

	return entry < 0 ? NULL : &set->chunks[set->places[entry].value];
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
		if (!find_chunk(set, id))
			arrput(set->chunks, chunk);
	}
	return id;
}

bool stack_set_fetch(struct stack_set *set, struct stack_set *other, __u64 id)
{
	/* A set that has a chunk also has its parents. */
	while (id && !find_chunk(set, id)) {
		const struct stack_chunk *chunk = find_chunk(other, id);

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

	for (; id && depth < MAX_USER_FRAMES && (chunk = find_chunk(set, id)); id = chunk->parent) {
		for (size_t i = 0; i < CHUNK_FRAMES && chunk->frames[i] && depth < MAX_USER_FRAMES;
		     i++)
			frames[depth++] = chunk->frames[i];
	}
	return depth;
}
