/* What the TUI's files share. */
#pragma once

#include "graph/expanded_rows.h"
#include "graph/zoom.h"
#include "tui/list.h"
#include "tui/tui.h"
#include "view/key_columns.h"

struct tui {
	struct screen screen;
	/* As the user's keys have changed them. */
	struct tui_options options;
	struct zoom *zooms;
	char *search;
	bool paused;

	const struct profile *profile;
	struct profile *live_profile;
	struct selection *selection;
	char *summary;
	struct report *report;
	struct key_columns columns;
	struct expanded_rows expanded_rows;
	struct list list;
};

/* Works all out again after a change of profile or options. The cursor stays with its entry. */
int tui_rebuild(struct tui *tui);
/* The same, where only the search has changed. */
void tui_relist(struct tui *tui);

/* NULL where the list is empty. */
const struct entry *tui_entry(const struct tui *tui);

void tui_draw_rows(struct tui *tui);

/* Does what @key says on the page of rows. */
void tui_obey(struct tui *tui, int key);

/* Pages of their own, which return when the user leaves them. */
void tui_show_calls(struct tui *tui, const struct display_name *function);
void tui_show_annotation(struct tui *tui, const struct display_name *function);
