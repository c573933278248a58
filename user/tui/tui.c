#include "tui/tui.h"

#include "tui/report_draw.h"
#include "tui/report_keys.h"

bool tui_is_available(void)
{
	return screen_is_available();
}

static int run_event_loop(struct screen *screen, struct report_screen *view)
{
	const struct tui_live_source *live = view->options.live;
	int error = 0;

	screen->stop_fd = live ? live->stop_fd : -1;
	while (!error) {
		report_screen_draw(view);

		int key = screen_key(screen, live && !view->paused ? live->update_fd : -1);

		if (key == 'q' || key == SCREEN_QUIT)
			break;
		if (key == SCREEN_UPDATE)
			error = report_screen_update(view);
		else if (key != SCREEN_REDRAW && !list_move(&view->list, key))
			report_screen_handle_key(view, key);
	}
	return error;
}

int tui_run(const struct profile *profile, const struct tui_options *options)
{
	struct screen screen;
	CLEANUP(report_screen_deinit) struct report_screen view;
	int error = report_screen_init(&view, &screen, profile, options) ?: screen_open(&screen);

	if (error)
		return error;
	error = run_event_loop(&screen, &view);
	screen_close(&screen);
	return error;
}
