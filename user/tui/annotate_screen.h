/* The screen of one function's source lines or instructions. */
#pragma once

#include "tui/options.h"
#include "tui/screen.h"

/* Returns when the user leaves it. */
void annotate_screen_run(struct screen *screen, const struct tui_options *options,
			 const struct selection *selection, const struct display_name *function);
