/* A sheet on the screen. */
#pragma once

#include "tui/list.h"
#include "view/sheet.h"

/*
 * Lets the user move about and search, and returns the first key that is about something else.
 * Every key that leaves a page comes back as KEY_ESCAPE.
 */
int sheet_browse(struct screen *screen, const struct sheet *sheet, struct list *list,
		 const char *hints);

/* Moves to the heaviest line, if any has weight. */
void sheet_jump_to_heaviest(const struct sheet *sheet, struct list *list);

/* Shows @text until the user leaves it. */
void sheet_browse_text(struct screen *screen, const char *title, const char *text);
