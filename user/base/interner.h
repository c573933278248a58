/*
 * Gives each distinct run of bytes a dense id, counting from 0. The key is stored once, has any
 * length, and never moves, none of which stb_ds's maps offer. A zeroed interner is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INTERNER_MISSING UINT32_MAX

struct interner {
	struct interner_slot *slots;
	size_t slot_count;
	const char **keys;
	uint32_t *sizes;
	uint32_t count;
	char **blocks;
	char *free_space;
	size_t free_size;
};

void interner_deinit(struct interner *interner);

/* A key that was not there gets the id that @interner->count had before the call. */
uint32_t interner_add(struct interner *interner, const void *key, size_t size);
uint32_t interner_find(const struct interner *interner, const void *key, size_t size);
/* For a key that will soon be added, so that the waits for memory of several overlap. */
void interner_prefetch(const struct interner *interner, const void *key, size_t size);

/* Aligned to 8 bytes, and followed by a zero byte. */
static inline const void *interner_key(const struct interner *interner, uint32_t id)
{
	return interner->keys[id];
}

static inline size_t interner_key_size(const struct interner *interner, uint32_t id)
{
	return interner->sizes[id];
}
