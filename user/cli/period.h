/* --time and --at: reading only a period of a recording, and saying what that leaves out. */
#pragma once

#include "format/load.h"

/* As typed. At most one is set. */
struct period_options {
	const char *time, *at;
};

/* Exits with EXIT_USAGE on a bad value. */
void period_options_check(const struct period_options *options);

static inline bool period_is_given(const struct period_options *options)
{
	return options->time || options->at;
}

/*
 * As profile_load(), for that period. @windows is an stb_ds array of when each of @files was
 * recorded, or NULL where that is not known of all. Files that it rules out are not read.
 */
int period_load(const struct period_options *options, struct profile_file *files, size_t count,
		const struct interval *windows, struct profile **profile);

/* Cuts @profile into the period that @time gives and the rest. Words its failures. */
int period_split(const char *time, const struct profile *profile, struct profile **period,
		 struct profile **rest);

/* Fails, and words it, where @profile has no times. */
int period_require_times(const struct profile *profile);
