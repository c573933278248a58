/* The interactive report, of a file or of a recording that is still going on. */
#pragma once

#include "tui/options.h"

/* Whether there is a terminal to run it on. */
bool tui_is_available(void);

/* Until the user quits. With a live source, @profile is NULL. Logs its own failure. */
int tui_run(const struct profile *profile, const struct tui_options *options);
