/* What the browser's files share. */
#pragma once

#include "graph/unfolding.h"
#include "graph/zoom.h"
#include "view/browser.h"
#include "view/browser_list.h"
#include "view/key_columns.h"

struct browser {
	struct screen screen;
	/* As the user's keys have changed them. */
	struct browser_options options;
	struct zoom *zooms;
	char *search;
	bool paused;

	const struct profile *profile;
	struct profile *live_profile;
	struct selection *selection;
	char *summary;
	struct report *report;
	struct key_columns columns;
	struct unfolding unfolding;
	struct list list;
};

/* Works all out again after a change of profile or options. The cursor stays with its entry. */
int browser_rebuild(struct browser *browser);
/* The same, where only the search has changed. */
void browser_relist(struct browser *browser);

/* NULL where the list is empty. */
const struct entry *browser_entry(const struct browser *browser);

void browser_draw_rows(struct browser *browser);

/* Does what @key says on the page of rows. */
void browser_obey(struct browser *browser, int key);

/* Pages of their own, which return when the user leaves them. */
void browser_show_calls(struct browser *browser, const struct term *function);
void browser_show_annotation(struct browser *browser, const struct term *function);
