/* The ELF files under some directories by build id, whatever they are called. */
#pragma once

#include <stddef.h>

/* Set the first two and zero the rest. The directories are read at the first search. */
struct build_id_index {
	const char *const *dirs;
	size_t dir_count;
	struct build_id_paths *paths;
};

void build_id_index_deinit(struct build_id_index *index);

/* An stb_ds array that belongs to @index. */
const char *const *build_id_index_find(struct build_id_index *index, const char *build_id);
