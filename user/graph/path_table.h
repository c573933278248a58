/* The paths of several inputs, matched although they come from checkouts in different places. */
#pragma once

#include "base/interner.h"

/* A set of inputs, one bit each. Two things "meet" where one input has both. */
typedef uint64_t input_set;

/* Zeroed, it is empty. */
struct path_table {
	struct interner paths;
	/* An stb_ds array by id. */
	struct path_entry *entries;
};

void path_table_deinit(struct path_table *table);

/* Spellings that differ only by "." and ".." get one id. That of "" is 0. */
uint32_t path_table_add(struct path_table *table, const char *path);
void path_table_seen_in(struct path_table *table, uint32_t id, input_set inputs);

/* Call it once all paths are added. Then the two below answer for all copies of a file alike. */
void path_table_match(struct path_table *table);
uint32_t path_table_file(const struct path_table *table, uint32_t id);
const char *path_table_text(const struct path_table *table, uint32_t id);

/* How many whole components @a and @b have in common at their ends. */
size_t path_common_components(const char *a, const char *b);
/* The last @count components of @path, or all of it. */
const char *path_last_components(const char *path, size_t count);
/* An order in which paths with a common end stand together. */
int path_compare_from_end(const char *a, const char *b);
