/* stacktally info: what a profile holds, and how far it can be trusted. */
#include "view/info.h"
#include "cli/command.h"
#include "cli/input.h"
#include "view/info_json.h"
#include "view/terminal.h"

enum {
	OPTION_JSON = 0x100
};

struct info_job {
	struct input_options input;
	bool json;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{},
};

static error_t parse_option(int key, UNUSED char *argument, struct argp_state *state)
{
	struct info_job *job = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &job->input;
	else if (key == OPTION_JSON)
		job->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int run_info(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp }, {} };
	const struct argp argp = {
		options, parse_option, "[FILE...]",
		"Show a profile's totals, and what was lost, truncated or left unnamed, and why.",
		children
	};
	AUTO_PROFILE struct profile *profile = NULL;
	struct info_job job = { .input.ignores_times = true };

	command_parse(&argp, argc, argv, 0, &job);

	int error = input_options_load(&job.input, &profile);

	input_options_deinit(&job.input);
	if (error)
		return EXIT_FAILURE;

	struct terminal terminal = terminal_open(false);

	if (job.json)
		info_json_write(profile, terminal.stream);
	else
		info_print(profile, terminal.stream);
	return terminal_close(&terminal) ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(info, 70, "Show what a profile holds and what it lacks", run_info);
