/* What the TUI is started with. */
#pragma once

#include "graph/annotation.h"
#include "graph/report.h"
#include "view/wording.h"

/* Where `top` gets its profiles. Each that @take returns is the caller's. */
struct tui_live_source {
	void *context;
	/* Readable when there is a newer profile, and when the program is to end. */
	int update_fd, stop_fd;
	struct profile *(*take)(void *context);
	/* A word or two for the title. */
	const char *(*state)(void *context);
	/* Forgets the samples so far. */
	void (*zero)(void *context);
	/* Logs its own failure. */
	int (*save)(const struct profile *profile, const char *path);
};

struct tui_options {
	struct selection_options selection;
	struct report_options report;
	struct text_options text;
	struct annotator annotator;
	/* NULL for a file. */
	const struct tui_live_source *live;
};
