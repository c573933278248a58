/* The one way from a command's arguments to a loaded profile: FILE..., -i and --sample-type. */
#pragma once

#include <argp.h>

#include "profile/profile.h"

struct input_options {
	/* An stb_ds array. Empty means the default file. */
	const char **paths;
	const char *sample_type;
};

/* A child parser whose input is a zeroed struct input_options. */
extern const struct argp input_options_argp;

void input_options_deinit(struct input_options *input);

/* Reads and merges all files. The chosen sample type becomes the default. Words its failures. */
int input_options_load(const struct input_options *input, struct profile **profile);

/* The same for one of them. */
int input_options_load_one(const struct input_options *input, size_t position,
			   struct profile **profile);
