/*
 * A report as a list of entries, some of which are open and show what is below them. What is open
 * is remembered by name, so it outlasts the report: a zoom, or the next second of a live view.
 */
#pragma once

#include "graph/report.h"

enum entry_kind {
	ENTRY_ROW,
	ENTRY_BRANCH,
	/* A whole chain, which ends at the branch's node. */
	ENTRY_CHAIN,
	/* A frame that follows the entry above without a fork, and so weighs the same. */
	ENTRY_ONLY_CHILD,
};

struct entry {
	/* A hash of the names on the way to it. */
	uint64_t key;
	const struct report_line *line;
	/* A row's holds only its Children. */
	struct branch branch;
	/* What the graph's type takes a share of. */
	int64_t whole;
	enum entry_kind kind;
	uint32_t depth;
	bool can_open, open;
};

/* Zeroed, it is empty and all is closed. */
struct expanded_rows {
	/* An stb_ds array. */
	struct entry *entries;
	/* Private. */
	const struct report *report;
	const char *search;
	struct open_entry *open;
	struct call_tree **trees;
};

void expanded_rows_deinit(struct expanded_rows *expanded_rows);

/* Lets go of the report, and keeps what is open. */
void expanded_rows_detach(struct expanded_rows *expanded_rows);

/* Lists the rows that have @search in a cell, in any letter case. Borrows both. */
void expanded_rows_attach(struct expanded_rows *expanded_rows, const struct report *report,
			  const char *search);

void expanded_rows_toggle(struct expanded_rows *expanded_rows, size_t position);
/* Opens, or closes, the entry and all below it. What has under 1% of its weight stays closed. */
void expanded_rows_open_below(struct expanded_rows *expanded_rows, size_t position);
void expanded_rows_close_below(struct expanded_rows *expanded_rows, size_t position);
void expanded_rows_open_all(struct expanded_rows *expanded_rows);
void expanded_rows_close_all(struct expanded_rows *expanded_rows);

/* Positions. Each is @position itself where there is no such entry. */
size_t expanded_rows_parent(const struct expanded_rows *expanded_rows, size_t position);
size_t expanded_rows_find(const struct expanded_rows *expanded_rows, uint64_t key, size_t position);

/* The function that @entry stands for, as a display name of GRANULARITY_FUNCTION, or NULL. */
const struct display_name *entry_function(const struct entry *entry);
/* The value of the sort key @name in @entry's row, or NULL. */
const struct display_name *entry_cell(const struct entry *entry, const char *name);
