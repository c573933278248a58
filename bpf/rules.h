/* Finds a frame's unwind rule in its file's table. */
#pragma once

#include "bpf/packed_table.h"
#include "bpf/process.h"

static __always_inline __u32 row_in(const __u64 *cell, __u64 number)
{
	return *cell >> (number % 2 * 32);
}

VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame)
{
	void *table = array_at(&unwind_tables, frame_source(frame));

	if (!scratch || !table)
		return false;

	const struct packed_header *header = array_at(table, 0);

	if (!header)
		return false;

	__u32 number = ((__u32)frame >> TABLE_BLOCK_SHIFT) - header->first_block;

	if (number >= header->block_count) {
		scratch->rule = (struct unwind_rule){ .kind = UNWIND_NO_RULE };
		return true;
	}

	const struct packed_block *block = array_at(table, 1 + number);

	if (!block)
		return false;

	/* No branch depends on a row, so the verifier sees one path. */
	__u64 found = block->first_row, left = block->row_count, limit = packed_row_limit(frame);
	const __u64 *rows;

	for (int step = 0; step < TABLE_BLOCK_SHIFT && left > 1; step++) {
		__u64 half = left / 2;

		rows = array_at(table, (found + half) / 2);
		if (!rows)
			return false;

		__s64 beyond = limit - row_in(rows, found + half);

		OPAQUE(beyond);
		beyond >>= 63;
		OPAQUE(beyond);
		found += half & ~beyond;
		left -= half;
	}
	rows = array_at(table, found / 2);
	if (!rows)
		return false;

	__u32 cell = packed_rule_cell(header, row_in(rows, found));
	const __u64 *first = array_at(table, cell), *second = array_at(table, cell + 1);

	if (!first || !second)
		return false;
	((__u64 *)&scratch->rule)[0] = *first;
	((__u64 *)&scratch->rule)[1] = *second;
	return true;
}
