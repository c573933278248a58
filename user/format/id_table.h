/*
 * Turns a file's ids into indexes, in the order that they were added. Ids may be any numbers, but
 * most files count from 1, and then need no hashing. A zeroed table is empty.
 */
#pragma once

#include <stdbool.h>

#include "base/interner.h"

struct id_table {
	uint32_t counted;
	struct interner others;
};

static inline void id_table_deinit(struct id_table *table)
{
	interner_deinit(&table->others);
}

/* INTERNER_MISSING where @id was not added. */
static inline uint32_t id_table_find(const struct id_table *table, uint64_t id)
{
	if (id - 1 < table->counted)
		return id - 1;

	uint32_t other = interner_find(&table->others, &id, sizeof(id));

	return other == INTERNER_MISSING ? other : table->counted + other;
}

/* False where @id is there already. */
static inline bool id_table_add(struct id_table *table, uint64_t id)
{
	if (id_table_find(table, id) != INTERNER_MISSING)
		return false;
	if (!table->others.count && id == table->counted + 1)
		table->counted++;
	else
		interner_add(&table->others, &id, sizeof(id));
	return true;
}
