/* What could change a summary's answer, and what to run next. */
#pragma once

#include "graph/summary.h"

struct next_step {
	char *command;
	const char *purpose;
};

/* Both are stb_ds arrays, which own their strings. */
struct summary_steps {
	char **caveats;
	struct next_step *next;
};

/* @arguments is as for summary_text_fill(). */
struct summary_steps summary_steps_create(const struct summary *summary, const char *arguments);
void summary_steps_deinit(struct summary_steps *steps);
