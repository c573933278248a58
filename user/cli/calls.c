/* stacktally calls: each function with its merged callers and callees. */
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "view/calls_text.h"
#include "view/json.h"

enum {
	OPTION_FULL_NAMES = 256,
	OPTION_JSON,
	OPTION_STDIO,
};

struct calls_job {
	struct input_options input;
	struct filter_options filters;
	bool full_names, json;
};

static const struct argp_option options[] = {
	{ "full-names", OPTION_FULL_NAMES, NULL, 0, "Keep template arguments" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "stdio", OPTION_STDIO, NULL, OPTION_HIDDEN },
	{},
};

static error_t parse_option(int key, UNUSED char *argument, struct argp_state *state)
{
	struct calls_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->filters;
		return 0;
	case OPTION_FULL_NAMES:
		job->full_names = true;
		return 0;
	case OPTION_JSON:
		job->json = true;
		return 0;
	case OPTION_STDIO:
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int print_calls(const struct calls_job *job, const struct profile *profile)
{
	AUTO_SELECTION struct selection *selection = NULL;
	int error = filter_options_select(&job->filters, profile, &selection);

	if (error)
		return error;

	AUTO_CALL_GRAPH struct call_graph *graph = call_graph_create(selection);
	bool brief = !job->filters.has_percent_limit && !job->filters.selection.filter.symbols &&
		     !job->json;
	double limit = brief ? DEFAULT_THRESHOLD_PERCENT : job->filters.percent_limit;
	struct terminal terminal = terminal_open(true);

	if (job->json)
		json_write_calls(terminal.stream, graph, limit);
	else
		calls_text_print(&terminal, graph, limit, job->full_names);
	return terminal_close(&terminal);
}

static int run_calls(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &filter_options_argp },
					       {} };
	const struct argp argp = {
		options, parse_option, "[FILE...]",
		"Show each function, or those of -S, with its callers above and its callees below.",
		children
	};
	struct calls_job job = { .input.ignores_times = true };
	AUTO_PROFILE struct profile *profile = NULL;

	command_parse(&argp, argc, argv, 0, &job);

	int error = input_options_load(&job.input, &profile) ?: print_calls(&job, profile);

	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(calls, 30, "Show each function's callers and callees", run_calls);
