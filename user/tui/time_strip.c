#include "tui/time_strip.h"

#include <math.h>

#include "graph/activity.h"

/* Of the time at each end, with its blank. */
#define LABEL_WIDTH 10
#define PAGE_COLUMNS 10
#define FEWEST_COLUMNS 10

void time_strip_init(struct time_strip *strip, const struct profile *profile)
{
	struct interval whole = timeline_extent(profile);

	*strip = (struct time_strip){ whole, whole, timeline_origin_ms(profile) };
}

void time_strip_forget(struct time_strip *strip)
{
	free(TAKE(strip->heights));
}

void time_strip_set_axis(struct time_strip *strip, struct interval axis)
{
	strip->axis = axis;
	time_strip_forget(strip);
}

bool time_strip_is_counted(const struct time_strip *strip)
{
	return strip->heights && strip->screen_width == COLS;
}

void time_strip_count(struct time_strip *strip, const struct selection *selection)
{
	CLEANUP(activity_deinit) struct activity activity;

	activity_init(&activity, selection, MAX(COLS - 2 * LABEL_WIDTH, FEWEST_COLUMNS), 1, false);
	time_strip_forget(strip);
	strip->screen_width = COLS;
	strip->heights = TAKE(activity.all.weights);
	strip->columns = (int)activity.bins.count;
	strip->start_ms = activity.bins.start_ms;
	strip->column_ms = activity.bins.width_ms;
	strip->highest = 0;
	for (int column = 0; column < strip->columns; column++)
		strip->highest = fmaxf(strip->highest, strip->heights[column]);
}

/* Both columns are included. */
static struct interval interval_of(const struct time_strip *strip, int first, int last)
{
	return interval_overlap(
		strip->axis, (struct interval){ strip->start_ms + first * strip->column_ms,
						strip->start_ms + (last + 1) * strip->column_ms });
}

static double seconds_at(const struct time_strip *strip, int64_t time_ms)
{
	return (double)(time_ms - strip->origin_ms) / 1e3;
}

static bool column_is_in(const struct time_strip *strip, int column, struct interval range)
{
	struct interval common = interval_overlap(interval_of(strip, column, column), range);

	return common.start_ms < common.end_ms;
}

void time_strip_draw(const struct time_strip *strip, struct screen *screen, int y,
		     struct interval range)
{
	static const char *const bars[] = { " ",      "\u2581", "\u2582", "\u2583",
					    "\u2584", "\u2585", "\u2586", "\u2587" };
	const size_t tallest = ARRAY_SIZE(bars) - 1;
	bool has_range = range.start_ms < range.end_ms;

	screen_line(screen, y, 0, false);
	screen_print(screen, COLOUR_DIM, "%*.6g s ", LABEL_WIDTH - 3,
		     seconds_at(strip, strip->start_ms));
	for (int column = 0; column < strip->columns; column++) {
		double height = strip->heights[column];
		size_t bar =
			height > 0 ? MAX(lround(height / strip->highest * (double)tallest), 1) : 0;
		bool is_chosen = column_is_in(strip, column, range);

		/* Underlined, a chosen column shows also where it is empty, or without colour. */
		screen->line_attributes = is_chosen ? A_UNDERLINE : A_NORMAL;
		screen_print(screen, has_range && !is_chosen ? COLOUR_DIM : COLOUR_GREEN, "%s",
			     bars[bar]);
	}
	screen->line_attributes = A_NORMAL;
	screen_print(screen, COLOUR_DIM, " %.6g s",
		     seconds_at(strip, interval_of(strip, 0, strip->columns - 1).end_ms));
}

void time_strip_place(struct time_strip *strip, struct interval range)
{
	strip->anchor = strip->cursor = 0;
	for (int column = strip->columns - 1; column >= 0; column--) {
		if (!column_is_in(strip, column, range))
			continue;
		strip->cursor = strip->cursor ?: column;
		strip->anchor = column;
	}
}

struct interval time_strip_range(const struct time_strip *strip)
{
	return interval_of(strip, MIN(strip->anchor, strip->cursor),
			   MAX(strip->anchor, strip->cursor));
}

/* Unless it is being extended, the range slides and keeps its width. */
static void step(struct time_strip *strip, int columns, bool extends)
{
	int other = extends ? strip->cursor : strip->anchor;

	columns = MAX(columns, -MIN(strip->cursor, other));
	columns = MIN(columns, strip->columns - 1 - MAX(strip->cursor, other));
	strip->cursor += columns;
	strip->anchor += extends ? 0 : columns;
}

static int columns_of_key(const struct time_strip *strip, int key)
{
	switch (key) {
	case KEY_LEFT:
	case KEY_SLEFT:
		return -1;
	case KEY_RIGHT:
	case KEY_SRIGHT:
		return 1;
	case KEY_PPAGE:
		return -PAGE_COLUMNS;
	case KEY_NPAGE:
		return PAGE_COLUMNS;
	case KEY_HOME:
		return -strip->columns;
	case KEY_END:
		return strip->columns;
	default:
		return 0;
	}
}

bool time_strip_move(struct time_strip *strip, int key)
{
	int columns = columns_of_key(strip, key);

	step(strip, columns, strip->is_extending || key == KEY_SLEFT || key == KEY_SRIGHT);
	return columns;
}

char *time_strip_spell(const struct time_strip *strip, struct interval range)
{
	return xasprintf("%.3f,%.3f", seconds_at(strip, range.start_ms),
			 seconds_at(strip, range.end_ms));
}
