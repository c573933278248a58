/* What all of the TUI's pages share: a cursor in a list, a last line, and a question. */
#pragma once

#include "tui/screen.h"

struct list {
	size_t count, cursor, top;
	/* The screen lines that it takes. */
	int first_y, height;
	/* Columns scrolled off to the left. */
	int shift;
};

/* Gives @list the lines from @first_y to @footer above the bottom, and its cursor a place there. */
void list_lay_out(struct list *list, size_t count, int first_y, int footer);
/* False for a key that is not about moving. */
bool list_move(struct list *list, int key);
void list_jump(struct list *list, size_t position);

/* Begins the screen line of the item at @position. False where that is off the screen. */
bool list_line(struct screen *screen, const struct list *list, size_t position);

/* The notice if there is one, else @hints. */
void draw_last_line(struct screen *screen, const char *hints);

enum answer {
	ANSWER_OPEN,
	ANSWER_GIVEN,
	ANSWER_WITHDRAWN,
};

/* Shows the question on the last line, and takes one key for @text, which came from malloc(). */
enum answer ask_step(struct screen *screen, const char *question, char **text);
/* The whole answer, for the caller to free. NULL where none was given. */
char *ask(struct screen *screen, const char *question, const char *suggestion);
