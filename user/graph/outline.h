/* Which rows of a short report get their tree, so that each part of the graph is drawn once. */
#pragma once

#include "graph/report.h"

/* Set @report and leave the rest zero. */
struct outline {
	const struct report *report;
	/*
	 * Functions whose callees were drawn, and by their id the most weight drawn in one place.
	 */
	struct interner drawn;
	int64_t *drawn_weights;
};

void outline_deinit(struct outline *outline);

/* As report_line_tree(), but NULL where it would say nothing new. Ask in the lines' order. */
struct call_tree *outline_line_tree(struct outline *outline, const struct report_line *line);
