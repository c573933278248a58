/* stacktally symbolize: names, lines and inlined calls for a recording made without them. */
#include "base/log.h"
#include "base/output_file.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/symbol_options.h"
#include "format/pprof.h"
#include "worker/late_names.h"

struct symbolize_job {
	struct input_options input;
	struct worker_options symbols;
	const char *output;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0, "Write to OUT, which may be FILE itself" },
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct symbolize_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->symbols;
		return 0;
	case 'o':
		job->output = argument;
		return 0;
	case ARGP_KEY_END:
		if (!job->output)
			argp_error(state, "say where to write the result, with -o OUT");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int symbolize(const struct symbolize_job *job)
{
	CLEANUP(output_file_deinit) struct output_file output = {};
	AUTO_PROFILE struct profile *recorded = NULL;
	struct late_names_tally tally;
	int error = input_options_load(&job->input, &recorded) ?:
			    output_file_open(&output, job->output);

	if (error)
		return error;
	if (isatty(fileno(output.stream)))
		return log_failure(EINVAL,
				   "a profile is not text, so it is not written to a terminal");

	AUTO_PROFILE struct profile *named = late_names_add(recorded, &job->symbols, &tally);

	pprof_write(named, output.stream);
	error = output_file_commit(&output);
	if (error)
		return error;
	if (tally.addresses)
		log_info(
			"of %zu addresses, %zu have a name (before: %zu) and %zu a line (before: %zu)",
			tally.addresses, tally.named, tally.named_before, tally.with_lines,
			tally.with_lines_before);
	else
		log_warning(
			"the profile has no addresses in files with a build id; nothing was added");
	return 0;
}

static int run_symbolize(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &symbol_options_argp },
					       {} };
	const struct argp argp = { options, parse_option, "[FILE] -o OUT",
				   "Add names, source lines and inlined calls to a recording, from "
				   "the programs and debug files with its build ids.",
				   children };
	struct symbolize_job job = { .symbols.dwarf = true };

	command_parse(&argp, argc, argv, 0, &job);

	int error = symbolize(&job);

	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(symbolize, 80, "Add names and lines to a recording, where the debug files are",
	run_symbolize);
