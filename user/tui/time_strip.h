/* The line that draws activity over time, on which a range is chosen. */
#pragma once

#include "graph/selection.h"
#include "tui/screen.h"

/* A zeroed strip is that of a profile without times. */
struct time_strip {
	/* All that was recorded, and the part that is drawn. */
	struct interval whole, axis;
	int64_t origin_ms;
	/* As it was when the columns were counted. */
	int screen_width;
	/* By column. NULL where they must be counted again. */
	float *heights;
	float highest;
	int columns;
	int64_t start_ms, column_ms;
	/* The range is the columns from one to the other. The arrows move @cursor, or both. */
	int anchor, cursor;
	bool is_extending;
};

void time_strip_init(struct time_strip *strip, const struct profile *profile);
/* To be called when the filter has changed, and at the end. */
void time_strip_forget(struct time_strip *strip);

static inline bool time_strip_exists(const struct time_strip *strip)
{
	return strip->whole.start_ms < strip->whole.end_ms;
}

/* False if time_strip_count() must be called before it is drawn. */
bool time_strip_is_counted(const struct time_strip *strip);
/* @selection is of the axis. */
void time_strip_count(struct time_strip *strip, const struct selection *selection);
void time_strip_draw(const struct time_strip *strip, struct screen *screen, int y,
		     struct interval range);

/* Puts the cursor on @range, or on the first column if that is empty. */
void time_strip_place(struct time_strip *strip, struct interval range);
/* False for a key that does not move it. */
bool time_strip_move(struct time_strip *strip, int key);
/* The columns must then be counted again. */
void time_strip_set_axis(struct time_strip *strip, struct interval axis);
struct interval time_strip_range(const struct time_strip *strip);

/* "4.000,4.200", as --time takes it. The caller frees. */
char *time_strip_spell(const struct time_strip *strip, struct interval range);
