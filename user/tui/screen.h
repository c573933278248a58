/* The terminal under curses: lines of text that are cut at its edge, and keys. */
#pragma once

#include <curses.h>

#include "view/terminal.h"

#define KEY_ESCAPE 27
#define KEY_WITH_CONTROL(letter) ((letter) - 'a' + 1)

/* What screen_key() returns beside the keys of curses. */
enum {
	/* Draw again. */
	SCREEN_REDRAW = KEY_MAX + 1,
	/* @update_fd is readable. */
	SCREEN_UPDATE,
	/* The terminal hung up, or @stop_fd is readable. Every later call returns it too. */
	SCREEN_QUIT,
};

struct screen {
	/* Readable when the program is to end; -1 for none. */
	int stop_fd;
	/* The message in the status bar, until the next key. */
	char *status;
	/* The rest is private. */
	SCREEN *curses;
	FILE *input;
	int messages_fd, y, x;
	attr_t line_attributes;
	bool colour, quitting;
};

/* Whether standard output is a terminal that can be drawn on, with someone at its keys. */
bool screen_is_available(void);

/* Until screen_close(), log messages go to the status bar. Logs its own failure. */
int screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* Shows what was drawn, and waits for a key or for @update_fd, which may be -1. */
int screen_key(struct screen *screen, int update_fd);

PRINTF_LIKE(2) void screen_status(struct screen *screen, const char *format, ...);
/* Draws the last line: the status message if there is one, else @hints. */
void screen_status_bar(struct screen *screen, const char *hints);

/* Begins line @y, less its first @scroll_x columns. */
void screen_line(struct screen *screen, int y, int scroll_x, bool highlighted);

/* These go on where the last one ended. Any bytes will do: they are made printable. */
PRINTF_LIKE(3)
void screen_print(struct screen *screen, enum colour colour, const char *format, ...);
/* Cut or padded to @width. */
void screen_column(struct screen *screen, enum colour colour, const char *text, int width);
