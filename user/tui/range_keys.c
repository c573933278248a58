#include "tui/range_keys.h"

#include "tui/report_draw.h"

static void set_range(struct report_screen *view, struct interval range)
{
	struct interval *time = &view->options.selection.time;
	/* Who has not moved is watching the top, not the row that happened to be there. */
	bool stays_at_top = !view->list.cursor;

	if (time->start_ms == range.start_ms && time->end_ms == range.end_ms)
		return;
	*time = range;
	report_screen_rebuild_rows(view);
	if (stays_at_top)
		view->list.cursor = 0;
}

/* A range in which nothing was recorded has nothing to draw. */
static void zoom(struct report_screen *view, bool inwards)
{
	struct time_strip *strip = &view->strip;

	if (inwards && !timeline_exists(view->selection->source))
		return;
	time_strip_set_axis(strip, inwards ? view->options.selection.time : strip->whole);
	report_screen_count_strip(view);
	if (inwards) {
		strip->cursor = 0;
		set_range(view, time_strip_range(strip));
	}
}

void range_keys_run(struct report_screen *view)
{
	struct time_strip *strip = &view->strip;
	struct interval earlier = view->options.selection.time, earlier_axis = strip->axis;

	if (!time_strip_exists(strip)) {
		screen_status(view->screen, view->options.live ? "Save with w, and open that file" :
								 "The profile has no times");
		return;
	}
	report_screen_count_strip(view);
	strip->is_extending = false;
	if (earlier.start_ms >= earlier.end_ms) {
		time_strip_place(strip, earlier);
		set_range(view, time_strip_range(strip));
	}
	for (int key = 0; key != KEY_ENTER && key != 'R' && key != SCREEN_QUIT;) {
		report_screen_draw(view);
		screen_status_bar(
			view->screen,
			strip->is_extending ?
				"Left Right move its end  Space slide it  + - zoom  Enter keep  Esc cancel" :
				"Left Right slide it  Space move its end  + - zoom  Enter keep  Esc cancel");
		key = screen_key(view->screen, -1);
		if (key == KEY_ESCAPE || key == 'q') {
			time_strip_set_axis(strip, earlier_axis);
			set_range(view, earlier);
			return;
		}
		if (key == ' ')
			strip->is_extending ^= true;
		else if (key == '+' || key == '-')
			zoom(view, key == '+');
		else if (time_strip_move(strip, key))
			set_range(view, time_strip_range(strip));
	}
}

bool range_keys_clear(struct report_screen *view)
{
	struct interval range = view->options.selection.time;

	if (range.start_ms >= range.end_ms)
		return false;
	time_strip_set_axis(&view->strip, view->strip.whole);
	set_range(view, (struct interval){});
	return true;
}
