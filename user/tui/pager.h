/* Shows a listing, with scrolling and search. */
#pragma once

#include "tui/list.h"
#include "view/listing.h"

/*
 * Lets the user move about and search, and returns the first key that is about something else.
 * Every key that leaves a screen comes back as KEY_ESCAPE.
 */
int pager_run(struct screen *screen, const struct listing *listing, struct list *list,
	      const char *hints);

/* Moves to the hottest line, if any has weight. */
void pager_jump_to_hottest(const struct listing *listing, struct list *list);

/* Shows @text until the user leaves it. */
void pager_show_text(struct screen *screen, const char *title, const char *text);
