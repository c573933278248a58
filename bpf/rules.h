/* Finds a frame's unwind rule in its file's table. */
#pragma once

#include "bpf/maps.h"

#define SEARCH_STEPS 26

/* Sets @scratch->rule, or returns false if the file's table is not in the kernel. */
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

/* An id is not reused for other content, so what the cache holds never goes stale. */
static __always_inline bool find_rule(struct scratch *scratch, __u64 frame)
{
	if (settings.method != WALK_BY_TABLES || frame_tag(frame) != FRAME_FILE) {
		scratch->rule.kind = UNWIND_NO_RULE;
		return true;
	}

	struct cached_rule *cached =
		&scratch->rules[frame * 0x9e3779b97f4a7c15ULL >> (64 - RULE_CACHE_BITS)];

	if (cached->frame == frame) {
		scratch->rule = cached->rule;
		return true;
	}
	if (!search_table(scratch, frame))
		return false;
	cached->frame = frame;
	cached->rule = scratch->rule;
	return true;
}
