/* The call trees of a report's JSON. They are most of its bytes, so they are written directly. */
#pragma once

#include "graph/report.h"

/* Set the first two and leave the rest zero. */
struct json_trees {
	FILE *out;
	const struct report *report;
	/* An stb_ds array by display name: its open object, or NULL until that is needed. */
	char **names;
	/* Frames that follow each other mostly weigh the same. */
	struct tally last_tally;
	char last_tally_text[128];
};

void json_trees_deinit(struct json_trees *trees);

/* Each writes further members of an open object, with the comma before them, or nothing. */
void json_trees_write_row(struct json_trees *trees, const struct report_line *line);
void json_trees_write_shared(struct json_trees *trees);
