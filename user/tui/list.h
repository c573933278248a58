/* A cursor in a list that scrolls. */
#pragma once

#include "tui/screen.h"

struct list {
	size_t count, cursor, top;
	/* The screen lines that it takes. */
	int first_y, height;
	/* Columns scrolled off to the left. */
	int scroll_x;
};

/* Gives @list the lines from @first_y to @footer above the bottom, and its cursor a place there. */
void list_lay_out(struct list *list, size_t count, int first_y, int footer);
/* False for a key that is not about moving. */
bool list_move(struct list *list, int key);
void list_jump(struct list *list, size_t position);

/* Begins the screen line of the item at @position. False where that is off the screen. */
bool list_line(struct screen *screen, const struct list *list, size_t position);
