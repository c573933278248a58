/* Version 24 of the Gecko profile format, which the Firefox Profiler and Perfetto open. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* The format has no weights, so a long wait is many samples. Past this the interval doubles. */
#define FIREFOX_MOST_SAMPLES 2000000

/*
 * Writes the weight in @column that has a time. A write error stays in @out's error flag. @names
 * are as for folded_write().
 */
void firefox_write(const struct profile *profile, size_t column, const char *const *names,
		   FILE *out);
