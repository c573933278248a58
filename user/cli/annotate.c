/* stacktally annotate: a function's samples by source line and by instruction. */
#include "cli/annotate.h"
#include "base/quantity.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "cli/symbol_options.h"
#include "graph/histogram.h"
#include "view/annotate_listing.h"
#include "view/wording.h"
#include "worker/disassembler.h"

enum {
	OPTION_SOURCE_DIR = 0x600,
	OPTION_TOTAL_PERIOD,
	OPTION_PERCENT_TYPE,
	OPTION_NO_SOURCE,
	OPTION_NO_CODE,
	OPTION_FULL,
	OPTION_FULL_NAMES,
	OPTION_STDIO,
};

struct annotate_job {
	struct input_options input;
	struct filter_options filters;
	struct annotate_paths paths;
	struct annotate_style style;
	bool no_source, no_code, full;
};

static error_t parse_source_dir(int key, char *argument, struct argp_state *state)
{
	struct annotate_paths *paths = state->input;
	struct stat status;

	if (key != OPTION_SOURCE_DIR)
		return ARGP_ERR_UNKNOWN;
	if (stat(argument, &status) || !S_ISDIR(status.st_mode))
		usage_error("--source-dir: '%s' is no folder", argument);
	arrput(paths->source_dirs, argument);
	return 0;
}

static const struct argp_option source_dir_options[] = {
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0,
	  "Look for source files in DIR first; may be repeated" },
	{},
};

const struct argp source_dir_argp = { source_dir_options, parse_source_dir };

static error_t parse_paths(int key, UNUSED char *argument, struct argp_state *state)
{
	struct annotate_paths *paths = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	paths->names.dwarf = true;
	state->child_inputs[0] = paths;
	state->child_inputs[1] = &paths->names;
	return 0;
}

static const struct argp_child path_children[] = { { &source_dir_argp },
						   { &symbol_options_argp },
						   {} };

const struct argp annotate_paths_argp = { .parser = parse_paths, .children = path_children };

static const struct argp_option options[] = {
	{ "show-nr-samples", 'n', NULL, 0, "Show numbers of samples" },
	{ "show-total-period", OPTION_TOTAL_PERIOD, NULL, 0, "Show weights" },
	{ "percent-type", OPTION_PERCENT_TYPE, "local|global", 0,
	  "Shares of the function (default), or of the total" },
	{ "no-source", OPTION_NO_SOURCE, NULL, 0, "Leave out the source lines" },
	{ "no-instructions", OPTION_NO_CODE, NULL, 0, "Leave out the instructions" },
	{ "full", OPTION_FULL, NULL, 0, "Keep long runs of lines without samples" },
	{ "full-names", OPTION_FULL_NAMES, NULL, 0, "Keep template arguments" },
	{ "stdio", OPTION_STDIO, NULL, OPTION_HIDDEN },
	{ "symbol", 's', "SYMBOL", OPTION_HIDDEN },
	{},
};

static bool parse_percent_type(const char *text)
{
	if (!strcasecmp(text, "global") || !strcasecmp(text, "global-period"))
		return true;
	if (strcasecmp(text, "local") != 0 && strcasecmp(text, "local-period") != 0)
		usage_error("--percent-type: '%s' is neither local nor global", text);
	return false;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct annotate_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->paths;
		state->child_inputs[2] = &job->filters;
		return 0;
	case 'n':
	case OPTION_TOTAL_PERIOD:
		job->style.value = key == 'n' ? VALUE_COUNT : VALUE_PERIOD;
		return 0;
	case OPTION_PERCENT_TYPE:
		job->style.of_total = parse_percent_type(argument);
		return 0;
	case OPTION_NO_SOURCE:
		job->no_source = true;
		return 0;
	case OPTION_NO_CODE:
		job->no_code = true;
		return 0;
	case OPTION_FULL:
		job->full = true;
		return 0;
	case OPTION_FULL_NAMES:
		job->style.full_names = true;
		return 0;
	case 's':
		arrput(job->filters.selection.filter.symbols, xstrdup(argument));
		return 0;
	case OPTION_STDIO:
		return 0;
	case ARGP_KEY_END:
		if (!job->filters.selection.filter.symbols)
			usage_error("annotate needs a function: -S SYMBOL\n"
				    "  `stacktally report` lists them.");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct histogram *functions_of(const struct selection *selection)
{
	struct histogram_options rows = { .children = true };

	sort_keys_add(&rows.keys, "sym");
	return histogram_create(selection, &rows);
}

static void print_annotation(const struct annotate_job *job, const struct terminal *terminal,
			     const struct selection *selection, const struct display_name *function)
{
	struct annotator annotator = annotator_of_files(&job->paths);
	AUTO_ANNOTATION struct annotation *annotation = annotation_create(selection, function);

	annotator.complete(annotator.context, annotation);

	AUTO_LISTING struct listing source = annotate_source_listing(annotation, &job->style);
	AUTO_LISTING struct listing code = annotate_code_listing(annotation, &job->style);

	fprintf(terminal->stream, "#\n# %s\n#\n", source.title);
	if (!job->no_source)
		listing_print(terminal, &source, job->full);
	if (!job->no_source && !job->no_code)
		fputs("#\n", terminal->stream);
	if (!job->no_code)
		listing_print(terminal, &code, job->full);
}

static int annotate(const struct annotate_job *job, const struct profile *profile)
{
	const char *wanted = arrlast(job->filters.selection.filter.symbols);
	AUTO_SELECTION struct selection *selection = NULL;
	int error = filter_options_select(&job->filters, profile, &selection);

	if (error)
		return error;
	if (job->style.value == VALUE_COUNT && selection->count_column < 0)
		return log_failure(ENODATA,
				   "-n: the profile has weights but no numbers of samples\n"
				   "  --show-total-period shows those.");

	AUTO_HISTOGRAM struct histogram *functions = functions_of(selection);

	if (!functions->rows)
		return log_failure(ENOENT, "no sample is in a function called '%s'", wanted);

	struct terminal terminal = terminal_open(true);

	wording_print_summary(&terminal, "", selection);
	array_for_each(row, functions->rows) {
		if (!ferror(terminal.stream) &&
		    percent_of(row->children.weight, selection->total.weight) >=
			    job->filters.percent_limit)
			print_annotation(job, &terminal, selection,
					 histogram_cell(functions, row, 0));
	}
	return terminal_close(&terminal);
}

static int run_annotate(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &annotate_paths_argp, 0,
						 "Programs and source:", 4 },
					       { &filter_options_argp },
					       {} };
	const struct argp argp = {
		options, parse_option, "[FILE...] -S SYMBOL",
		"Show a function's samples by source line, inlined code included, and by instruction.",
		children
	};
	struct annotate_job job = { .input.ignores_times = true };
	AUTO_PROFILE struct profile *profile = NULL;

	command_parse(&argp, argc, argv, 0, &job);

	int error = input_options_load(&job.input, &profile) ?: annotate(&job, profile);

	arrfree(job.paths.source_dirs);
	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_disassemble(UNUSED int argc, UNUSED char **argv)
{
	return disassembler_serve();
}

COMMAND(annotate, 35, "Show a function's samples by source line and instruction", run_annotate);
COMMAND(disassemble, 0, NULL, run_disassemble);
