/* The interactive report, of a file or of a recording that is still going on. */
#pragma once

#include "graph/annotation.h"
#include "graph/report.h"
#include "view/wording.h"

/*
 * Where a live TUI gets its profiles. Strings and profiles that these return are the caller's.
 */
struct tui_feed {
	void *context;
	/* Readable when there is a newer profile, and when the program is to end. */
	int news_fd, stop_fd;
	struct profile *(*take)(void *context);
	/* A word or two for the title. */
	const char *(*state)(void *context);
	/* Forgets the samples so far. */
	void (*zero)(void *context);
	/* Words its own failure. */
	int (*save)(const struct profile *profile, const char *path);
};

struct tui_options {
	struct selection_options selection;
	struct report_options report;
	struct text_options text;
	struct annotator annotator;
	/* NULL for a file. */
	const struct tui_feed *feed;
};

/* Whether there is a terminal to run it on. */
bool tui_is_available(void);

/* Until the user quits. With a feed, @profile is NULL. Words its own failure. */
int tui_run(const struct profile *profile, const struct tui_options *options);
