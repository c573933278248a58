/* What `stacktally timeline` prints. */
#pragma once

#include "graph/activity.h"
#include "graph/periods.h"
#include "view/terminal.h"

/* The columns that a row's name and share take, beside its bars. */
#define TIMELINE_MARGIN_COLUMNS 28

struct timeline_view {
	const struct activity *activity;
	/* An stb_ds array. */
	const struct period *periods;
	/* The files and filters as they were typed. */
	const char *arguments;
};

void timeline_view_print(const struct terminal *terminal, const struct timeline_view *view);
void timeline_view_write_json(FILE *out, const struct timeline_view *view);
