/* What the SVG, the page and the dot graph share: their subject, colours and wording. */
#pragma once

#include "graph/call_tree.h"
#include "graph/change.h"
#include "profile/runtimes.h"

#define PICTURE_EMPTY_MESSAGE "No samples to draw"

struct picture_options {
	bool inverted, full_names;
	/* Without one, each picture prunes to what it can show. */
	bool has_percent_limit;
	double percent_limit;
};

struct picture {
	/* For a single profile, @before is NULL. */
	struct comparison sides;
	struct picture_options options;
};

enum category {
	CATEGORY_USER,
	CATEGORY_INLINED,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_OTHER,
	CATEGORY_GREW,
	CATEGORY_SHRANK,
	CATEGORY_UNCHANGED,
	CATEGORY_WOKEN_BY,
	CATEGORY_WAKER,
	/* One for each runtime_kind, from this one on. */
	CATEGORY_RUNTIME,
	CATEGORY_COUNT = CATEGORY_RUNTIME + RUNTIME_KINDS,
};

struct palette_entry {
	const char *name;
	/* 0xRRGGBB, light enough for black text. */
	uint32_t colour;
};

const struct palette_entry *picture_palette_entry(enum category category);
enum category picture_category(const struct display_name *display_name);
/* The same for FRAME_NAME_WOKEN_BY and the frames that follow it. */
enum category picture_waker_category(const struct display_name *display_name);
/* The colour of @category, in a shade that depends on its name, so that neighbours differ. */
uint32_t picture_function_colour(const struct display_name *display_name, enum category category);
/* From @from at 0 to @to at 1. */
uint32_t picture_blend(uint32_t from, uint32_t to, double amount);

/* Strings are printable, and the caller's. */
char *picture_title(const struct picture *picture);
/* Lines that each end in a newline. */
char *picture_caption(const struct picture *picture);
/* "12.34% (1.20 ms)" */
char *picture_format_tally(const struct selection *selection, struct tally tally);
/* Printable @text in at most @columns, with an ellipsis where it was cut. */
char *picture_truncate(const char *text, int columns);
/* The same, but namespaces go first: they would be all that a narrow box says. */
char *picture_truncate_name(const char *name, int columns);
