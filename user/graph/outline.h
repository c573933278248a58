/* Which rows of a short report get their tree, so that each part of the graph is drawn once. */
#pragma once

#include "graph/report.h"

/* Set @report and leave the rest zero. */
struct outline {
	const struct report *report;
	/* Functions whose callees were drawn, and by their id the most weight drawn in one place.
	 */
	struct interner drawn;
	int64_t *drawn_weights;
};

void outline_deinit(struct outline *outline);

/* Whether @line's @tree says something new; if so, it counts as drawn. Ask in the lines' order. */
bool outline_admit(struct outline *outline, const struct report_line *line, struct call_tree *tree);
