#include "base/interner.h"

#include <string.h>
/* Most keys are so short that a call would cost as much as the hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/containers.h"

#define FIRST_SLOT_COUNT 16
#define SMALLEST_BLOCK 1024UL
#define BLOCK_DOUBLINGS 10

struct interner_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

void interner_deinit(struct interner *interner)
{
	array_for_each(block, interner->blocks)
		free(*block);
	arrfree(interner->blocks);
	arrfree(interner->keys);
	arrfree(interner->sizes);
	free(interner->slots);
	*interner = (struct interner){};
}

/* The slot that holds @key, or the empty one where it belongs. */
static struct interner_slot *find_slot(const struct interner *interner, const void *key,
				       size_t size, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct interner_slot *slot = &interner->slots[i & (interner->slot_count - 1)];
		uint32_t id = slot->id_plus_one - 1;

		if (!slot->id_plus_one)
			return slot;
		if (slot->hash == hash && interner->sizes[id] == size &&
		    (!size || !memcmp(interner->keys[id], key, size)))
			return slot;
	}
}

static void grow_slots(struct interner *interner)
{
	size_t count = MAX(interner->slot_count * 2, FIRST_SLOT_COUNT);
	struct interner_slot *slots = xcalloc_resident(count, sizeof(*slots));

	for (size_t old = 0; old < interner->slot_count; old++) {
		size_t i = interner->slots[old].hash;

		if (!interner->slots[old].id_plus_one)
			continue;
		while (slots[i & (count - 1)].id_plus_one)
			i++;
		slots[i & (count - 1)] = interner->slots[old];
	}
	free(interner->slots);
	interner->slots = slots;
	interner->slot_count = count;
}

static const char *store_key(struct interner *interner, const void *key, size_t size)
{
	size_t padded = roundup(size + 1, sizeof(uint64_t));

	if (padded > interner->free_size) {
		size_t block_size = SMALLEST_BLOCK
				    << MIN(arrlen(interner->blocks), BLOCK_DOUBLINGS);

		interner->free_size = MAX(padded, block_size);
		interner->free_space = xmalloc(interner->free_size);
		arrput(interner->blocks, interner->free_space);
	}

	char *stored = interner->free_space;

	if (size)
		memcpy(stored, key, size);
	stored[size] = '\0';
	interner->free_space += padded;
	interner->free_size -= padded;
	return stored;
}

uint32_t interner_add(struct interner *interner, const void *key, size_t size)
{
	if (interner->count >= interner->slot_count / 4 * 3)
		grow_slots(interner);

	uint32_t hash = XXH3_64bits(key, size);
	struct interner_slot *slot = find_slot(interner, key, size, hash);

	if (!slot->id_plus_one) {
		arrput(interner->keys, store_key(interner, key, size));
		arrput(interner->sizes, size);
		*slot = (struct interner_slot){ .hash = hash, .id_plus_one = ++interner->count };
	}
	return slot->id_plus_one - 1;
}

uint32_t interner_find(const struct interner *interner, const void *key, size_t size)
{
	if (!interner->count)
		return INTERNER_MISSING;
	return find_slot(interner, key, size, XXH3_64bits(key, size))->id_plus_one - 1;
}

void interner_prefetch(const struct interner *interner, const void *key, size_t size)
{
	uint32_t hash = XXH3_64bits(key, size);

	if (interner->slots)
		__builtin_prefetch(&interner->slots[hash & (interner->slot_count - 1)]);
}
