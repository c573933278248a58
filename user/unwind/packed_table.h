/* An unwind table in the form of bpf/packed_table.h, which takes half the memory. */
#pragma once

#include "bpf/packed_table.h"
#include "unwind/table.h"

/* Without cells, or with a header of zeroes, it has no rule. */
struct packed_table {
	__u64 *cells;
	size_t cell_count;
};

/* The cells come from malloc(). */
struct packed_table packed_table_of(const struct unwind_table *table);

/* Whether one that came from the worker keeps to its cells, and has rules that a step can follow.
 */
bool packed_table_is_sound(const struct packed_table *table);

struct unwind_rule packed_table_find(const struct packed_table *table, uint32_t offset);
