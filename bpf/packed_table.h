/*
 * An unwind table as a map holds it, in cells of 8 bytes: a header, a cell for each block of the
 * file's code, each rule in two cells, and then the rows, two in a cell.
 */
#pragma once

#include <linux/types.h>

#define TABLE_BLOCK_SHIFT 12
/* A row is its offset in its block, above the number of its rule. */
#define TABLE_RULE_BITS (32 - TABLE_BLOCK_SHIFT)
#define TABLE_RULE_MASK ((1U << TABLE_RULE_BITS) - 1)

/* Outside these blocks there is no rule. */
struct packed_header {
	__u32 first_block;
	__u32 block_count;
};

/* It has at least one row, and the first is for its start. */
struct packed_block {
	/* In rows from the start of the table. */
	__u32 first_row;
	__u32 row_count;
};

/* The last row of a block that is not above this one holds at @offset. */
static inline __u32 packed_row_limit(__u32 offset)
{
	return offset << TABLE_RULE_BITS | TABLE_RULE_MASK;
}

static inline __u64 packed_rule_cell(const struct packed_header *header, __u32 row)
{
	return 1 + (__u64)header->block_count + 2 * (__u64)(row & TABLE_RULE_MASK);
}
