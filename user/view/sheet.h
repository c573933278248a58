/* A page of worded lines, for a pager or for the browser. Its text is printable. */
#pragma once

#include "base/memory.h"
#include "graph/term.h"
#include "view/terminal.h"

#define AUTO_SHEET CLEANUP(sheet_deinit)

struct sheet_line {
	/* @figures may be NULL. */
	char *figures, *text;
	enum colour figures_colour, colour;
	/* Above 0 for the lines that Tab visits, heaviest first. */
	int64_t weight;
	/* Only there as context. */
	bool idle;
	/* Where Enter leads, or NULL. */
	const struct term *function;
};

/* Zeroed, it is empty. It owns its strings. */
struct sheet {
	char *title, *headings;
	/* What the figures take, also on lines that have none. */
	int figures_width;
	/* An stb_ds array. */
	struct sheet_line *lines;
};

void sheet_deinit(struct sheet *sheet);

/* The line is valid until the next is added. */
PRINTF_LIKE(3)
struct sheet_line *sheet_add(struct sheet *sheet, enum colour colour, const char *format, ...);
/* Adds each line of @text. */
void sheet_add_text(struct sheet *sheet, const char *text);

/* Headings and lines. Unless @whole, a long run of idle lines shrinks to its ends. */
void sheet_print(const struct terminal *terminal, const struct sheet *sheet, bool whole);
