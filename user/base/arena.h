/* Memory that is handed out piece by piece and taken back all at once. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
	char **blocks;
	size_t last_block_size;
	size_t used;
};

/* Aligned as malloc()'s, and not zeroed. */
void *arena_allocate(struct arena *arena, size_t size);

/* Takes everything back, and keeps the largest block for what comes next. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);
