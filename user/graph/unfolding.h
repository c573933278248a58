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
	ENTRY_SEQUEL,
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
struct unfolding {
	/* An stb_ds array. */
	struct entry *entries;
	/* Private. */
	const struct report *report;
	const char *search;
	struct open_entry *open;
	struct call_tree **trees;
};

void unfolding_deinit(struct unfolding *unfolding);

/* Lets go of the report, and keeps what is open. */
void unfolding_detach(struct unfolding *unfolding);

/* Lists the rows that have @search in a cell, in any letter case. Borrows both. */
void unfolding_attach(struct unfolding *unfolding, const struct report *report, const char *search);

void unfolding_toggle(struct unfolding *unfolding, size_t position);
/* Opens, or closes, the entry and all below it. Slivers stay closed. */
void unfolding_open_below(struct unfolding *unfolding, size_t position);
void unfolding_close_below(struct unfolding *unfolding, size_t position);
void unfolding_open_all(struct unfolding *unfolding);
void unfolding_close_all(struct unfolding *unfolding);

/* Positions. Each is @position itself where there is no such entry. */
size_t unfolding_parent(const struct unfolding *unfolding, size_t position);
size_t unfolding_find(const struct unfolding *unfolding, uint64_t key, size_t position);

/* The function that @entry stands for, as a term of ASPECT_FUNCTION, or NULL. */
const struct term *entry_function(const struct entry *entry);
/* The value of the sort key @name in @entry's row, or NULL. */
const struct term *entry_cell(const struct entry *entry, const char *name);
