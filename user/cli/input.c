#include "cli/input.h"

#include <errno.h>

#include "base/containers.h"
#include "base/log.h"
#include "cli/command.h"
#include "format/load.h"

#define OPTION_SAMPLE_TYPE 256

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0,
	  "Read FILE, or standard input for - (" DEFAULT_PROFILE_PATH ")" },
	{ "sample-type", OPTION_SAMPLE_TYPE, "NAME", 0,
	  "Weigh by this kind of sample, where the file has several" },
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct input_options *input = state->input;

	if (key == 'i' || key == ARGP_KEY_ARG)
		arrput(input->paths, argument);
	else if (key == OPTION_SAMPLE_TYPE)
		input->sample_type = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp input_options_argp = { options, parse_option };

void input_options_deinit(struct input_options *input)
{
	arrfree(input->paths);
}

static int choose_sample_type(struct profile *profile, const char *name)
{
	int column = profile_find_type(profile, name);
	AUTO_FREE char *known = NULL;

	if (column >= 0) {
		profile->default_type = column;
		return 0;
	}
	array_for_each(type, profile->types) {
		AUTO_FREE char *earlier = TAKE(known);

		known = xasprintf("%s%s%s", earlier ?: "", earlier ? ", " : "",
				  profile_string(profile, type->name));
	}
	return log_failure(EINVAL, "the profile has no sample type '%s'\n  It has: %s.", name,
			   known);
}

static int load(const struct input_options *input, const char *const *paths, size_t count,
		struct profile **result)
{
	AUTO_PROFILE struct profile *profile = NULL;
	int error = profile_load(paths, count, &profile);

	if (error)
		return error;
	if (!profile_type_count(profile))
		profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	if (input->sample_type)
		error = choose_sample_type(profile, input->sample_type);
	if (!error)
		*result = TAKE(profile);
	return error;
}

int input_options_load(const struct input_options *input, struct profile **profile)
{
	static const char *const default_path = DEFAULT_PROFILE_PATH;

	if (!input->paths)
		return load(input, &default_path, 1, profile);
	return load(input, input->paths, arrlenu(input->paths), profile);
}

int input_options_load_one(const struct input_options *input, size_t position,
			   struct profile **profile)
{
	return load(input, &input->paths[position], 1, profile);
}
