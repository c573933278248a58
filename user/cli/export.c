/* stacktally export: a profile, filtered, in another format. */
#include "cli/command.h"
#include "cli/feedback.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "cli/output_format.h"
#include "cli/period.h"
#include "cli/pictures.h"
#include "cli/symbol_options.h"
#include "format/firefox.h"
#include "format/folded.h"
#include "format/otlp.h"
#include "format/pprof.h"
#include "picture/dot.h"
#include "picture/html.h"
#include "picture/svg.h"

enum {
	OPTION_INVERTED = 256,
	OPTION_FULL_NAMES,
	OPTION_DEBUG_DIR,
};

struct export_job {
	struct input_options input;
	struct filter_options filters;
	struct picture_options picture;
	struct worker_options symbols;
	const char *format, *path;
	/* As loaded. A picture starts from filter_options_select() on it. */
	struct profile *profile;
};

/* NULL where nothing is filtered. Unlike a selection, it may hold negative values. */
static struct profile *filtered_copy(const struct export_job *job, enum name_scope scope,
				     struct function_names *names)
{
	const struct filter *filter = &job->filters.selection.filter;

	function_names_init(names, job->profile, scope);

	struct profile *copy =
		filter_is_active(filter) ? filter_apply(filter, job->profile, names) : NULL;

	if (!(copy ?: job->profile)->samples.count)
		filter_options_warn_empty(&job->filters, job->profile);
	return copy;
}

static size_t counted_column(const struct export_job *job)
{
	return job->input.sample_type ? job->profile->default_type :
					folded_default_column(job->profile);
}

static int write_folded(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;
	CLEANUP(function_names_deinit) struct function_names names = {};
	AUTO_PROFILE struct profile *copy = filtered_copy(job, UNIQUE_IN_PROFILE, &names);

	folded_write(copy ?: job->profile, counted_column(job), names.texts, out->stream);
	return 0;
}

static int write_pprof(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;
	CLEANUP(function_names_deinit) struct function_names names = {};
	AUTO_PROFILE struct profile *copy = filtered_copy(job, UNIQUE_IN_DSO, &names);

	pprof_write(copy ?: job->profile, out->stream);
	return 0;
}

static int write_otlp(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;
	CLEANUP(function_names_deinit) struct function_names names = {};
	AUTO_PROFILE struct profile *copy = filtered_copy(job, UNIQUE_IN_DSO, &names);

	otlp_write(copy ?: job->profile, out->stream);
	return 0;
}

static int write_feedback(const struct feedback_format *format, const struct export_job *job,
			  FILE *out)
{
	CLEANUP(function_names_deinit) struct function_names names = {};
	AUTO_PROFILE struct profile *copy = filtered_copy(job, UNIQUE_IN_DSO, &names);
	const struct profile *profile = copy ?: job->profile;
	struct filter by_file = { .dsos = job->filters.selection.filter.dsos };
	AUTO_FREE bool *chosen_frames = filter_row_frames(&by_file, profile, NULL);

	return feedback_export(format, profile, counted_column(job), chosen_frames, job->symbols,
			       out);
}

static int write_autofdo(const void *subject, const struct terminal *out)
{
	return write_feedback(&feedback_autofdo, subject, out->stream);
}

static int write_bolt(const void *subject, const struct terminal *out)
{
	return write_feedback(&feedback_bolt, subject, out->stream);
}

static int write_firefox(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;
	int error = period_require_times(job->profile);

	if (error)
		return error;

	CLEANUP(function_names_deinit) struct function_names names = {};
	AUTO_PROFILE struct profile *copy = filtered_copy(job, UNIQUE_IN_DSO, &names);

	firefox_write(copy ?: job->profile, job->profile->default_type, names.texts, out->stream);
	return 0;
}

static int write_svg(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;

	return pictures_draw(svg_write, job->profile, &job->filters, job->picture, out->stream);
}

static int write_html(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;

	return pictures_draw(html_write, job->profile, &job->filters, job->picture, out->stream);
}

static int write_dot(const void *subject, const struct terminal *out)
{
	const struct export_job *job = subject;

	return pictures_draw(dot_write, job->profile, &job->filters, job->picture, out->stream);
}

static const struct output_format formats[] = {
	{ "folded", { ".folded", ".collapsed", ".txt" }, write_folded },
	{ "pprof",
	  { ".pb.gz", ".pprof", ".prof", ".pprof.gz", ".pgo" },
	  write_pprof,
	  .binary = true },
	{ "otlp", { ".otlp" }, write_otlp, .binary = true },
	{ "autofdo", { ".afdo" }, write_autofdo },
	{ "bolt", { ".fdata" }, write_bolt },
	{ "svg", { SVG_ENDINGS }, write_svg },
	{ "html", { HTML_ENDINGS }, write_html },
	{ "dot", { DOT_ENDINGS }, write_dot },
	{ "firefox", { ".json" }, write_firefox },
	{},
};

static const struct argp_option options[] = {
	{ "format", 'f', "FORMAT", 0,
	  "folded, pprof, otlp, autofdo, bolt, firefox, svg, html or dot "
	  "(by OUT's ending, else folded)" },
	{ "output", 'o', "OUT", 0, "Write to OUT (standard output)" },
	{ "inverted", OPTION_INVERTED, NULL, 0, "In a picture, start from the sampled functions" },
	{ "full-names", OPTION_FULL_NAMES, NULL, 0, "In a picture, keep template arguments" },
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0,
	  "For autofdo and bolt, also look for the program in DIR" },
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct export_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->filters;
		return 0;
	case 'f':
		job->format = argument;
		return 0;
	case 'o':
		job->path = argument;
		return 0;
	case OPTION_INVERTED:
		job->picture.inverted = true;
		return 0;
	case OPTION_DEBUG_DIR:
		symbol_options_add_debug_dir(state, &job->symbols, argument);
		return 0;
	case OPTION_FULL_NAMES:
		job->picture.full_names = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int run_export(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &filter_options_argp },
					       {} };
	const struct argp argp = { options, parse_option, "[FILE...]",
				   "Merge and filter profiles, and write them in another format.",
				   children };
	struct export_job job = {};

	command_parse(&argp, argc, argv, 0, &job);

	const struct output_format *format = output_format_choose(formats, job.format, job.path);

	if (job.picture.inverted && format->write != write_svg && format->write != write_html &&
	    format->write != write_dot)
		usage_error("--inverted is for pictures: svg, html or dot");
	job.input.ignores_times = format->write == write_folded || format->write == write_svg ||
				  format->write == write_dot;

	int error = input_options_load(&job.input, &job.profile) ?:
			    output_format_write(format, &job, job.path);

	profile_destroy(job.profile);
	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(export, 40, "Write a profile in another format", run_export);
