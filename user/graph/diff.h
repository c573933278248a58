/* Two profiles compared: their rows and their call paths, matched by name. */
#pragma once

#include "graph/diff_tree.h"
#include "graph/histogram.h"

struct diff_options {
	struct histogram_options rows;
	/* Smaller changes are hidden, and so is what did not change. */
	double least_points;
	/* For a person to read: few paths, and @self_rows where the rows are many. */
	bool brief;
};

struct diff_row {
	/* Without children mode the two are equal. */
	struct change children, self;
	/* Where its cells are, on one of the sides. */
	const struct histogram *histogram;
	const struct row *row;
};

struct diff {
	struct comparison comparison;
	struct diff_options options;
	/* stb_ds arrays, largest change first. Paths are whole stacks, so their change is @self. */
	struct diff_row *rows;
	struct diff_node *paths;
	/* The rows from here on are hidden. */
	size_t shown_rows;
	/* An stb_ds array of the rows whose Self changed most. */
	const struct diff_row **self_rows;
	/* Some paths that changed enough are left out. */
	bool has_more_paths;
	/* Callers first. */
	struct diff_tree tree;
	struct histogram *before, *after;
};

/* Borrows the two selections. */
struct diff *diff_create(const struct comparison *comparison, const struct diff_options *options);
void diff_destroy(struct diff *diff);

/* The row that grew most, hidden or not, of those beyond noise; or NULL. */
const struct diff_row *diff_worst_row(const struct diff *diff);
