/* Reading an agent's directory: which of its windows a stretch of time stands for. */
#pragma once

#include "format/load.h"
#include "store/time_range.h"
#include "store/window_file.h"

/* By the window's middle, so that ranges which meet share out the windows between them. */
bool history_includes(const struct time_range *range, const struct window_file *window);

/*
 * Appends @directory's windows in @range to an stb_ds array, and says what time they cover. Their
 * paths, and the profile of an open one, are the caller's to free. Fails, and words it, where there
 * is none.
 */
int history_choose(const char *directory, const struct time_range *range,
		   struct profile_file **files);
