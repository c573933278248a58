/* Names for the functions that share one: "run (billing.py)", "<lambda> (app.py:12)", "add(int)".
 */
#pragma once

#include "graph/dso_table.h"
#include "graph/namesakes.h"

/*
 * Fills @texts with a different name for each of @functions, for the caller to free, each as short
 * as will do. @dsos is NULL where they are all of one program or library.
 */
void qualify_names(struct definition *const *functions, size_t count, const struct dso_table *dsos,
		   char **texts);
