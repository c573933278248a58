/* The screen of one function between its merged callers and callees. */
#pragma once

#include "tui/options.h"
#include "tui/screen.h"

/* Returns when the user leaves it. */
void calls_screen_run(struct screen *screen, const struct tui_options *options,
		      const struct selection *selection, const struct display_name *function);
