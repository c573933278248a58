/* Which rows of a short report get their tree, so that each part of the graph is drawn once. */
#pragma once

#include "graph/report.h"

/* Set @report and leave the rest zero. */
struct drawn_trees {
	const struct report *report;
	/*
	 * Functions whose callees were drawn, and by their id the most weight drawn in one place.
	 */
	struct interner functions;
	int64_t *weights;
};

void drawn_trees_deinit(struct drawn_trees *drawn);

/* As report_line_tree(), but NULL where it would say nothing new. Ask in the lines' order. */
struct call_tree *drawn_trees_next(struct drawn_trees *drawn, const struct report_line *line);
