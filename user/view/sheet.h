/* A page of worded lines, for a pager or for the TUI. Its text is printable. */
#pragma once

#include "base/memory.h"
#include "graph/display_name.h"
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
	const struct display_name *function;
	/* Of an instruction, and of the one that it jumps to; else 0. */
	uint64_t address, jump_target;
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

/* The next line by weight after @from, or the first after NULL. NULL after the last. */
const struct sheet_line *sheet_next_by_weight(const struct sheet *sheet,
					      const struct sheet_line *from, bool heaviest_first);

/*
 * Headings and lines; the heaviest come first where many have a weight. Unless @whole, a long run
 * of idle lines shrinks to its ends.
 */
void sheet_print(const struct terminal *terminal, const struct sheet *sheet, bool whole);
