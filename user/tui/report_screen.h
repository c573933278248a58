/* The state of the TUI's first screen: the report's rows, and the call graphs of the open ones. */
#pragma once

#include "graph/expanded_rows.h"
#include "graph/zoom.h"
#include "tui/list.h"
#include "tui/options.h"
#include "tui/time_strip.h"
#include "view/key_columns.h"
#include "view/listing.h"

struct report_screen {
	struct screen *screen;
	/* As the user's keys have changed them. */
	struct tui_options options;
	struct arena label_keys;
	struct zoom *zooms;
	char *search;
	bool paused;

	const struct profile *profile;
	struct profile *live_profile;
	struct selection *selection;
	char *header;
	/* Only until the rows are first rebuilt, which it would slow down. */
	struct listing summary_preview;
	struct report *report;
	struct key_columns columns;
	struct expanded_rows expanded_rows;
	struct list list;
	struct time_strip strip;
};

/* With a live source, @profile is NULL. Logs its own failure, after which it needs deinit too. */
int report_screen_init(struct report_screen *view, struct screen *screen,
		       const struct profile *profile, const struct tui_options *options);
void report_screen_deinit(struct report_screen *view);

/* Takes the live source's newest profile. */
int report_screen_update(struct report_screen *view);
/* Recomputes the rows after a change of profile or options. The cursor stays with its entry. */
int report_screen_rebuild(struct report_screen *view);
/* The same, where only the range of time has changed. */
int report_screen_rebuild_rows(struct report_screen *view);
/* The same, where only the search has changed. */
void report_screen_apply_search(struct report_screen *view);

/* Brings the strip up to date with the filter, its axis and the width of the screen. */
void report_screen_count_strip(struct report_screen *view);

/* The entry at the cursor. NULL where the list is empty. */
const struct entry *report_screen_entry(const struct report_screen *view);
