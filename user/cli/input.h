/* The one way from a command's arguments to a loaded profile: files, directories and times. */
#pragma once

#include <argp.h>

#include "cli/period.h"
#include "store/time_range.h"

/* Which of an agent's windows to read. */
struct input_time {
	/* As typed; both are NULL where no time was given. */
	const char *since;
	const char *until;
	struct time_range range;
};

struct input_options {
	/* An stb_ds array. Empty means the default file. */
	const char **paths;
	const char *sample_type;
	/* @sample_type may be a list, whose first becomes the default. */
	bool takes_several_types;
	struct input_time time;
	/* For the first of a pair. */
	struct input_time time_before;
	struct period_options period;
	/* Fail on a directory's damaged window, which is otherwise left out with a warning. */
	bool needs_every_window;
	/* The command shows no times or processes, so only a period needs them read. */
	bool ignores_times;
};

/* A child parser whose input is a zeroed struct input_options. */
extern const struct argp input_options_argp;

/* The same for BEFORE and AFTER, which may be one directory at two times. */
extern const struct argp input_pair_argp;

void input_options_deinit(struct input_options *input);

/* Reads and merges all files. The chosen sample type becomes the default. Words its failures. */
int input_options_load(const struct input_options *input, struct profile **profile);

/* The same for one of a pair. */
int input_options_load_one(const struct input_options *input, size_t position,
			   struct profile **profile);

/*
 * The files and filters as they were typed, which the other reading commands take too: all but the
 * command's @own_flags. The caller frees.
 */
char *input_quote_arguments(int argc, char **argv, const struct argp_option *own_flags);
