/* Lines of printable text with figures beside them, to print or to show in the TUI's pager. */
#pragma once

#include "base/memory.h"
#include "graph/display_name.h"
#include "view/terminal.h"

#define AUTO_LISTING CLEANUP(listing_deinit)

struct listing_line {
	/* @figures may be NULL. */
	char *figures, *text;
	enum colour figures_colour, colour;
	/* Above 0 for the lines that Tab visits, heaviest first. */
	int64_t weight;
	/* It has no samples, and is shown for the lines around it. */
	bool is_context;
	/* Where Enter leads, or NULL. */
	const struct display_name *function;
	/* Of an instruction, and of the one that it jumps to; else 0. */
	uint64_t address, jump_target;
};

/* Zeroed, it is empty. It owns its strings. */
struct listing {
	char *title, *headings;
	/* The columns that the figures take, also on lines that have none. */
	int figures_width;
	/* An stb_ds array. */
	struct listing_line *lines;
};

void listing_deinit(struct listing *listing);

/* The line is valid until the next is added. */
PRINTF_LIKE(3)
struct listing_line *listing_add(struct listing *listing, enum colour colour, const char *format,
				 ...);
/* Adds each line of @text. */
void listing_add_text(struct listing *listing, const char *text);

/* The next line by weight after @from, or the first after NULL. NULL after the last. */
const struct listing_line *listing_next_by_weight(const struct listing *listing,
						  const struct listing_line *from,
						  bool heaviest_first);

/*
 * Headings and lines; the heaviest come first where many have a weight. Unless @whole, a long run
 * of context lines shrinks to its ends.
 */
void listing_print(const struct terminal *terminal, const struct listing *listing, bool whole);
