/* The summary: whole on a screen of its own, and its first places above the report's rows. */
#pragma once

#include "tui/options.h"
#include "tui/screen.h"
#include "view/listing.h"

/* Returns when the user leaves it. */
void summary_screen_run(struct screen *screen, const struct tui_options *options,
			const struct selection *selection);

/* The heading of the first section, and its heaviest places. Empty where there is no place. */
struct listing summary_preview(const struct selection *selection);
