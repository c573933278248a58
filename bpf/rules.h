/* Finds a frame's unwind rule in its file's table. */
#pragma once

#include "bpf/process.h"

#define SEARCH_STEPS 26

VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame)
{
	void *table = array_at(&unwind_tables, frame_source(frame));

	if (!scratch || !table)
		return false;

	const struct table_header *header = array_at(table, 0);

	if (!header)
		return false;

	/*
	 * The first row is for offset 0. No branch depends on a row, so the verifier sees one path.
	 */
	__u64 found = 1, left = header->row_count, offset = (__u32)frame;
	const struct unwind_row *row;

	for (int step = 0; step < SEARCH_STEPS && left > 1; step++) {
		__u64 half = left / 2;

		row = array_at(table, found + half);
		if (!row)
			return false;

		__s64 beyond = offset - row->offset;

		OPAQUE(beyond);
		beyond >>= 63;
		OPAQUE(beyond);
		found += half & ~beyond;
		left -= half;
	}
	row = array_at(table, found);
	if (!row)
		return false;

	__u32 cell = 1 + header->row_count + 2 * row->rule;
	const __u64 *first = array_at(table, cell), *second = array_at(table, cell + 1);

	if (!first || !second)
		return false;
	((__u64 *)&scratch->rule)[0] = *first;
	((__u64 *)&scratch->rule)[1] = *second;
	return true;
}
