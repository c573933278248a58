/* stacktally diff: what changed between two profiles. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "cli/output_format.h"
#include "cli/pictures.h"
#include "picture/html.h"
#include "picture/svg.h"
#include "view/diff_text.h"
#include "view/json.h"

#define EXIT_REGRESSION 3

enum {
	OPTION_ABSOLUTE = 256,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_FAIL_ABOVE,
	OPTION_FULL_NAMES,
	OPTION_INVERTED,
	OPTION_JSON,
	OPTION_STDIO,
};

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

struct diff_job {
	struct input_options input;
	struct filter_options filters;
	struct diff_options options;
	struct arena label_keys;
	const char *format, *path;
	double fail_above;
	bool has_fail_above, absolute, no_children, full_names, inverted;
	/* For messages. */
	const char *titles[SIDE_COUNT];
	struct profile *profiles[SIDE_COUNT];
	struct function_names names[SIDE_COUNT];
	struct selection *selections[SIDE_COUNT];
	struct diff *diff;
};

static int write_text(const void *subject, const struct terminal *out)
{
	const struct diff_job *job = subject;

	diff_text_print(out, job->diff, job->full_names);
	return 0;
}

static int write_json(const void *subject, const struct terminal *out)
{
	const struct diff_job *job = subject;

	json_write_diff(out->stream, job->diff);
	return 0;
}

static struct picture picture_of(const struct diff_job *job)
{
	return (struct picture){ job->diff->comparison,
				 { job->inverted, job->full_names, job->filters.has_percent_limit,
				   job->filters.percent_limit } };
}

static int write_svg(const void *subject, const struct terminal *out)
{
	struct picture picture = picture_of(subject);

	svg_write(out->stream, &picture);
	return 0;
}

static int write_html(const void *subject, const struct terminal *out)
{
	struct picture picture = picture_of(subject);

	html_write(out->stream, &picture);
	return 0;
}

static const struct output_format formats[] = {
	{ "text", { ".txt" }, write_text, .paged = true },
	{ "json", { ".json" }, write_json },
	{ "svg", { SVG_ENDINGS }, write_svg },
	{ "html", { HTML_ENDINGS }, write_html },
	{},
};

static const struct argp_option options[] = {
	{ "sort", 's', "KEYS", 0, "What makes a row, as in `report` (sym)" },
	{ "children", OPTION_CHILDREN, NULL, 0,
	  "Count callees' weight with their callers (default)" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Compare Self alone" },
	{ "absolute", OPTION_ABSOLUTE, NULL, 0,
	  "Compare weights, not shares, as is always done for --memory" },
	{ "a", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	  "Exit with 3 if a row grew by more than PERCENT of the total, and by more than noise" },
	{ "format", 'f', "FORMAT", 0, "text, json, svg or html (by OUT's ending, else text)" },
	{ "output", 'o', "OUT", 0, "Write to OUT (standard output)" },
	{ "json", OPTION_JSON, NULL, 0, "As -f json" },
	{ "full-names", OPTION_FULL_NAMES, NULL, 0, "Keep template arguments" },
	{ "inverted", OPTION_INVERTED, NULL, 0, "In a picture, start from the sampled functions" },
	{ "stdio", OPTION_STDIO, NULL, OPTION_HIDDEN },
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct diff_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->filters;
		break;
	case 's':
		if (sort_keys_parse(&job->options.rows.keys, argument, &job->label_keys))
			exit(EXIT_USAGE);
		break;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		job->no_children = key == OPTION_NO_CHILDREN;
		break;
	case OPTION_ABSOLUTE:
		job->absolute = true;
		break;
	case OPTION_FAIL_ABOVE:
		/* In absolute weight, growth can exceed the whole of BEFORE. */
		if (parse_percent(argument, INFINITY, &job->fail_above))
			usage_error("--fail-above: '%s' is no percentage", argument);
		job->has_fail_above = true;
		job->input.needs_every_window = true;
		break;
	case 'f':
	case OPTION_JSON:
		job->format = argument ?: "json";
		break;
	case 'o':
		job->path = argument;
		break;
	case OPTION_FULL_NAMES:
		job->full_names = true;
		break;
	case OPTION_INVERTED:
		job->inverted = true;
		break;
	case OPTION_STDIO:
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool compares_a_period(const struct diff_job *job)
{
	return job->input.period.time && arrlen(job->input.paths) < SIDE_COUNT;
}

static void complete_options(struct diff_job *job, const struct output_format *format)
{
	struct histogram_options *rows = &job->options.rows;

	if (arrlen(job->input.paths) != SIDE_COUNT && !compares_a_period(job))
		usage_error(
			"diff takes two profiles: stacktally diff BEFORE AFTER\n"
			"  Or it compares a period with the rest: stacktally diff --time 4,4.2 FILE");
	if (job->inverted && format->write != write_svg && format->write != write_html)
		usage_error("--inverted is for pictures: svg or html");
	if (!rows->keys.count)
		sort_keys_add(&rows->keys, "sym");
	if (sort_keys_have_edges(&rows->keys) || sort_keys_have_scope(&rows->keys, KEY_PARENT))
		usage_error("diff does not sort by edges or by parent");
	rows->children = !job->no_children || rows->keys.wants_children;
	job->filters.selection.filter.self_only = !rows->children;
	job->options.least_points = job->filters.percent_limit;
	if (job->filters.has_percent_limit)
		return;
	job->options.least_points = DEFAULT_THRESHOLD_PERCENT;
	if (job->has_fail_above)
		job->options.least_points = MIN(job->options.least_points, job->fail_above);
	job->options.brief = format->paged;
}

static int select_side(struct diff_job *job, enum side side)
{
	job->filters.selection.compared_names = &job->names[side];
	job->filters.selection.filter.no_inline_in = job->names[side].unmatched_inlines;

	int error =
		filter_options_select(&job->filters, job->profiles[side], &job->selections[side]);

	/* A recording that failed must not pass for one with no regression. */
	if (!error && !job->selections[side]->whole.weight)
		return log_failure(ENODATA, "%s has nothing to compare", job->titles[side]);
	return error;
}

static int load_period_and_rest(struct diff_job *job)
{
	const char *time = TAKE(job->input.period.time);
	AUTO_PROFILE struct profile *whole = NULL;

	job->titles[BEFORE] = "the rest of the recording";
	job->titles[AFTER] = "that period";
	return input_options_load(&job->input, &whole) ?:
		       period_split(time, whole, &job->profiles[AFTER], &job->profiles[BEFORE]);
}

static int load_two(struct diff_job *job)
{
	job->input.ignores_times = !sort_keys_have_scope(&job->options.rows.keys, KEY_PROCESS);
	job->titles[BEFORE] = job->input.paths[BEFORE];
	job->titles[AFTER] = job->input.paths[AFTER];
	return input_options_load_one(&job->input, BEFORE, &job->profiles[BEFORE]) ?:
		       input_options_load_one(&job->input, AFTER, &job->profiles[AFTER]);
}

static int load_sides(struct diff_job *job)
{
	int error = compares_a_period(job) ? load_period_and_rest(job) : load_two(job);

	if (error)
		return error;
	function_names_init_pair(job->names, job->profiles[BEFORE], job->profiles[AFTER]);
	return select_side(job, BEFORE) ?: select_side(job, AFTER);
}

static int compare_profiles(struct diff_job *job)
{
	int error = load_sides(job);
	const struct selection *before = job->selections[BEFORE], *after = job->selections[AFTER];

	if (error)
		return error;
	if (strcmp(before->event, after->event) != 0 || strcmp(before->unit, after->unit) != 0)
		return log_failure(EINVAL,
				   "%s measures %s/%s, but %s measures %s/%s\n"
				   "  --sample-type chooses a type that both have.",
				   job->titles[BEFORE], before->event, before->unit,
				   job->titles[AFTER], after->event, after->unit);
	if (job->has_fail_above && !before->kept.weight && !after->kept.weight)
		return log_failure(
			ENODATA,
			"--fail-above has compared nothing: the filter leaves no sample on either side");
	/* A share of memory can fall while its size grows. */
	job->absolute |= after->is_memory;
	job->diff =
		diff_create(&(struct comparison){ before, after, job->absolute }, &job->options);
	return 0;
}

static int verdict(const struct diff_job *job)
{
	const struct diff_row *worst = diff_worst_row(job->diff);

	if (!job->has_fail_above || !worst || worst->children.points <= job->fail_above)
		return EXIT_SUCCESS;

	size_t last_key = job->options.rows.keys.count - 1;
	AUTO_FREE char *name = wording_name(histogram_cell(worst->histogram, worst->row, last_key),
					    job->full_names);

	log_error("%s grew by %.2f%% of the total, which is above %g%%", name,
		  worst->children.points, job->fail_above);
	return EXIT_REGRESSION;
}

static int run_diff(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_pair_argp }, { &filter_options_argp }, {} };
	const struct argp argp = {
		options, parse_option, "BEFORE AFTER\n--time START,STOP [FILE]",
		"Show the rows and call paths that changed most, matched by name.", children
	};
	struct diff_job job = {};

	command_parse(&argp, argc, argv, 0, &job);

	const struct output_format *format = output_format_choose(formats, job.format, job.path);

	complete_options(&job, format);

	int error = compare_profiles(&job) ?: output_format_write(format, &job, job.path);
	int status = error ? EXIT_FAILURE : verdict(&job);

	diff_destroy(job.diff);
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		selection_destroy(job.selections[side]);
		function_names_deinit(&job.names[side]);
		profile_destroy(job.profiles[side]);
	}
	arena_deinit(&job.label_keys);
	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return status;
}

COMMAND(diff, 50, "Compare two profiles", run_diff);
