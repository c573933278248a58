/* The terminal under curses: lines of text that are cut at its edge, and keys. */
#pragma once

#include <curses.h>

#include "view/terminal.h"

#define KEY_ESCAPE 27
#define KEY_WITH_CONTROL(letter) ((letter) - 'a' + 1)

/* What screen_key() returns beside the keys of curses. */
enum {
	/* Draw again. */
	SCREEN_STALE = KEY_MAX + 1,
	SCREEN_NEWS,
	/* From then on, at each call. */
	SCREEN_GONE,
};

struct screen {
	/* Readable when the program is to end; -1 for none. */
	int stop_fd;
	/* For the last line, until the next key. Printable. */
	char *notice;
	/* The rest is private. */
	SCREEN *curses;
	FILE *input;
	int messages_fd, y, x;
	attr_t line_attributes;
	bool colour, gone;
};

/* Whether standard output is a terminal that can be drawn on, with someone at its keys. */
bool screen_is_available(void);

/* Until screen_close(), log messages become notices. Words its own failure. */
int screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* Shows what was drawn, and waits for a key or for @news_fd, which may be -1. */
int screen_key(struct screen *screen, int news_fd);

PRINTF_LIKE(2) void screen_notice(struct screen *screen, const char *format, ...);

/* Begins line @y, less its first @shift columns. */
void screen_line(struct screen *screen, int y, int shift, bool highlighted);

/* These go on where the last one ended. Any bytes will do: they are made printable. */
PRINTF_LIKE(3)
void screen_print(struct screen *screen, enum colour colour, const char *format, ...);
/* Cut or padded to @width. */
void screen_column(struct screen *screen, enum colour colour, const char *text, int width);
