/* stacktally summary: one screen that says what to look at. */
#include "cli/summary.h"

#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "view/summary_json.h"
#include "view/summary_text.h"

enum {
	OPTION_JSON = 0x100
};

struct summary_job {
	struct input_options input;
	struct filter_options filters;
	bool json;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{},
};

static error_t parse_option(int key, UNUSED char *argument, struct argp_state *state)
{
	struct summary_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->filters;
		return 0;
	case OPTION_JSON:
		job->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void summary_print_closing(const struct profile *profile, const char *path)
{
	const struct selection_options everything = { .column = profile->default_type };
	AUTO_SELECTION struct selection *selection = NULL;

	if (!isatty(STDERR_FILENO) || !log_enabled(LOG_LEVEL_INFO) ||
	    selection_create(profile, &everything, &selection) || !selection->kept.weight)
		return;

	AUTO_SUMMARY struct summary *summary = summary_create(selection);
	AUTO_FREE char *arguments = path ? text_shell_quoted(path) : NULL;
	const struct terminal terminal = { stderr };

	fputc('\n', stderr);
	summary_text_print(&terminal, summary,
			   path && !strcmp(path, DEFAULT_PROFILE_PATH) ? "" : arguments);
}

static int print_summary(const struct summary_job *job, const struct profile *profile,
			 const char *arguments)
{
	AUTO_SELECTION struct selection *selection = NULL;
	int error = filter_options_select(&job->filters, profile, &selection);

	if (error)
		return error;

	AUTO_SUMMARY struct summary *summary = summary_create(selection);
	struct terminal terminal = terminal_open(false);

	if (job->json)
		summary_json_write(terminal.stream, summary, arguments);
	else
		summary_text_print(&terminal, summary, arguments);
	return terminal_close(&terminal);
}

static int run_summary(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &filter_options_argp },
					       {} };
	const struct argp argp = {
		options, parse_option, "[FILE...]",
		"Say on one screen what ran, where its time goes, what it waits for and what to run next.",
		children
	};
	struct summary_job job = {};
	AUTO_PROFILE struct profile *profile = NULL;
	AUTO_FREE char *arguments = input_quote_arguments(argc, argv, options);

	command_parse(&argp, argc, argv, 0, &job);

	int error =
		input_options_load(&job.input, &profile) ?: print_summary(&job, profile, arguments);

	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(summary, 15, "Say on one screen what to look at", run_summary);
