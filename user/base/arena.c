#include "base/arena.h"

#include "base/containers.h"

#define SMALLEST_BLOCK 4096UL

void *arena_allocate(struct arena *arena, size_t size)
{
	size = roundup(size, _Alignof(max_align_t));
	if (!arena->blocks || size > arena->last_block_size - arena->used) {
		arena->last_block_size = MAX(MAX(size, SMALLEST_BLOCK), 2 * arena->last_block_size);
		arena->used = 0;
		arrput(arena->blocks, xmalloc(arena->last_block_size));
	}
	arena->used += size;
	return arrlast(arena->blocks) + arena->used - size;
}

void arena_reset(struct arena *arena)
{
	while (arrlen(arena->blocks) > 1) {
		free(arena->blocks[0]);
		arrdel(arena->blocks, 0);
	}
	arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
	array_for_each(block, arena->blocks)
		free(*block);
	arrfree(arena->blocks);
	*arena = (struct arena){};
}
