/* A report: which rows are shown, in which order, and the call tree that goes with each. */
#pragma once

#include "graph/call_graph_option.h"
#include "graph/histogram.h"
#include "graph/pruning.h"

#define AUTO_REPORT CLEANUP(report_destroy_indirect)

struct report_options {
	struct histogram_options rows;
	struct call_graph_option graph;
	/* Rows below it are hidden. */
	double percent_limit;
	/* Branches below this share of the total are pruned, whatever the graph's type. */
	double least_branch_percent;
	/* A level of lines for each key. */
	bool hierarchy;
	/* For people who asked for nothing in particular: see drawn_trees.h. */
	bool brief;
};

/* It shows the cells from @first_key to the last of @histogram's keys. */
struct report_line {
	struct histogram *histogram;
	const struct row *row;
	size_t first_key;
};

struct report {
	const struct selection *selection;
	/* With the graph's order and threshold filled in. */
	struct report_options options;
	struct pruning pruning;
	/* stb_ds arrays. In a hierarchy, a line is followed by those nested in it. */
	struct report_line *lines;
	struct histogram **levels;
	size_t hidden_rows;
	/* Brief, and yet so long that its trees are cut into pieces. */
	bool abridged;
};

/* Borrows @selection. */
struct report *report_create(const struct selection *selection,
			     const struct report_options *options);
void report_destroy(struct report *report);

/* For the caller to destroy. NULL for a line that has none. */
struct call_tree *report_line_tree(const struct report *report, const struct report_line *line);

/* Whether each function in a tree has a row of its own, whose tree goes on from there. */
bool report_trees_continue(const struct report *report);

/* The lines that have Self, heaviest first, as an stb_ds array for the caller to free. */
struct report_line *report_lines_by_self(const struct report *report);

static inline void report_destroy_indirect(struct report **report)
{
	report_destroy(*report);
}
