#include "cli/filter_options.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "graph/call_graph_option.h"
#include "graph/histogram.h"

#define MOST_SUGGESTIONS 5

enum {
	OPTION_PID = 256,
	OPTION_TID,
	OPTION_CGROUP,
	OPTION_CONTAINER,
	OPTION_STATE,
	OPTION_LABEL,
	OPTION_FOCUS,
	OPTION_IGNORE,
	OPTION_FROM,
	OPTION_FROM_DSO,
	OPTION_IGNORE_CALLEES,
	OPTION_HIDE,
	OPTION_SHOW,
	OPTION_SCRIPT_FRAMES,
	OPTION_MAX_STACK,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_PERCENTAGE,
	OPTION_PERCENT_LIMIT,
	OPTION_HELP,
};

static const struct argp_option known_options[] = {
	{ .doc = "Filters. A LIST is of exact names, with commas between:", .group = 10 },
	{ "comms", 'c', "LIST", 0, "Keep the samples of these commands" },
	{ "pid", OPTION_PID, "LIST", 0, "Keep the samples of these processes" },
	{ "tid", OPTION_TID, "LIST", 0, "Keep the samples of these threads" },
	{ "t", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "ti", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "cgroup", OPTION_CGROUP, "LIST", 0, "Keep the samples in or below these cgroups" },
	{ "container", OPTION_CONTAINER, "LIST", 0, "Keep the samples of these containers" },
	{ "state", OPTION_STATE, "LIST", 0, "Keep the samples of threads in these states" },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0,
	  "Keep the samples with this label; may be repeated" },
	{ "dsos", 'd', "LIST", 0, "Keep the rows of these programs and libraries" },
	{ "d", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "symbols", 'S', "LIST", 0, "Keep the rows of these functions" },
	{ "focus", OPTION_FOCUS, "REGEX", 0, "Keep stacks with a matching function" },
	{ "ignore", OPTION_IGNORE, "REGEX", 0, "Drop stacks with a matching function" },
	{ "from", OPTION_FROM, "REGEX", 0, "Start stacks at their outermost match; drop the rest" },
	{ "from-dso", OPTION_FROM_DSO, "LIST", 0, "Start stacks where they enter these libraries" },
	{ "ignore-callees", OPTION_IGNORE_CALLEES, "REGEX", 0,
	  "End stacks at their outermost match" },
	{ "hide", OPTION_HIDE, "REGEX", 0,
	  "Remove frames whose function, source file or library matches" },
	/* Scripts abbreviate --help so, and --hide would make that ambiguous. */
	{ "h", OPTION_HELP, NULL, OPTION_HIDDEN },
	{ "show", OPTION_SHOW, "REGEX", 0, "Remove all frames but those that match in this way" },
	{ "script-frames", OPTION_SCRIPT_FRAMES, NULL, 0,
	  "Keep only interpreted and JIT frames; native time goes to their callers" },
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Keep the innermost N frames" },
	{ "max", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "max-", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "no-inline", OPTION_NO_INLINE, NULL, 0, "Fold inlined calls into their callers" },
	{ "inline", OPTION_INLINE, NULL, OPTION_HIDDEN },
	{ "percentage", OPTION_PERCENTAGE, "absolute|relative", 0,
	  "Shares of everything (default), or of what the filters keep" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0, "Hide what is smaller" },
	{},
};

void pattern_destroy(regex_t *pattern)
{
	if (pattern)
		regfree(pattern);
	free(pattern);
}

void option_pattern(regex_t **pattern, const char *option, const char *text)
{
	pattern_destroy(*pattern);
	*pattern = xmalloc(sizeof(**pattern));

	int error = regcomp(*pattern, text, REG_EXTENDED | REG_NOSUB);

	if (error) {
		char reason[128];

		regerror(error, *pattern, reason, sizeof(reason));
		usage_error("%s: '%s' is no regular expression: %s", option, text, reason);
	}
}

static double option_percent(const char *option, const char *text)
{
	double percent;

	if (parse_percent(text, 100, &percent))
		usage_error("%s: '%s' is no percentage from 0 to 100", option, text);
	return percent;
}

static void add_name(char ***list, const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	arrput(*list, xstrndup(start, end - start));
}

/* A comma in brackets may be part of a name, as in "f<a, b>", so both readings are added. */
static void add_names(char ***list, const char *text)
{
	const char *piece = text, *bracketed = text;
	int depth = 0;

	for (const char *at = text;; at++) {
		if (*at && *at != ',') {
			depth += !!strchr("<([", *at) - !!strchr(">)]", *at);
			continue;
		}
		add_name(list, piece, at);
		if (depth <= 0 || !*at) {
			if (bracketed != piece)
				add_name(list, bracketed, at);
			bracketed = at + 1;
			depth = 0;
		}
		if (!*at)
			return;
		piece = at + 1;
	}
}

static void add_numbers(char ***list, const char *option, const char *text)
{
	add_names(list, text);
	array_for_each(item, *list) {
		uint64_t number;

		if (parse_integer(*item, 0, INT64_MAX, &number))
			usage_error("%s: '%s' is no number", option, *item);
		free(*item);
		*item = xasprintf("%" PRIu64, number);
	}
}

static void add_label_value(struct filter *filter, const char *text)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		usage_error("--label: '%s' is not of the form NAME=VALUE", text);
	arrput(filter->label_values,
	       ((struct label_value){ xstrndup(text, equals - text), xstrdup(equals + 1) }));
}

static error_t parse_filter(struct filter *filter, int key, const char *argument)
{
	uint64_t depth;

	switch (key) {
	case 'c':
		add_names(&filter->labels[FILTER_COMM], argument);
		break;
	case OPTION_PID:
		add_numbers(&filter->labels[FILTER_PID], "--pid", argument);
		break;
	case OPTION_TID:
		add_numbers(&filter->labels[FILTER_TID], "--tid", argument);
		break;
	case OPTION_CGROUP:
		add_names(&filter->labels[FILTER_CGROUP], argument);
		break;
	case OPTION_CONTAINER:
		add_names(&filter->labels[FILTER_CONTAINER], argument);
		break;
	case OPTION_STATE:
		add_names(&filter->labels[FILTER_STATE], argument);
		break;
	case OPTION_LABEL:
		add_label_value(filter, argument);
		break;
	case 'd':
		add_names(&filter->dsos, argument);
		break;
	case 'S':
		add_names(&filter->symbols, argument);
		/* An operator's name can unbalance the brackets. */
		arrput(filter->symbols, xstrdup(argument));
		break;
	case OPTION_FROM_DSO:
		add_names(&filter->from_dsos, argument);
		break;
	case OPTION_FOCUS:
		option_pattern(&filter->focus, "--focus", argument);
		break;
	case OPTION_IGNORE:
		option_pattern(&filter->ignore, "--ignore", argument);
		break;
	case OPTION_FROM:
		option_pattern(&filter->from, "--from", argument);
		break;
	case OPTION_IGNORE_CALLEES:
		option_pattern(&filter->ignore_callees, "--ignore-callees", argument);
		break;
	case OPTION_HIDE:
		option_pattern(&filter->hide, "--hide", argument);
		break;
	case OPTION_SHOW:
		option_pattern(&filter->show, "--show", argument);
		break;
	case OPTION_SCRIPT_FRAMES:
		filter->script_frames = true;
		break;
	case OPTION_MAX_STACK:
		if (parse_integer(argument, 1, UINT32_MAX, &depth))
			usage_error("--max-stack: '%s' is no number of frames from 1 up", argument);
		filter->max_stack = depth;
		break;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		filter->no_inline = key == OPTION_NO_INLINE;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct filter_options *options = state->input;

	switch (key) {
	case OPTION_PERCENTAGE:
		options->selection.relative = strcasecmp(argument, "relative") == 0;
		if (!options->selection.relative && strcasecmp(argument, "absolute") != 0)
			usage_error("--percentage: '%s' is neither absolute nor relative",
				    argument);
		return 0;
	case OPTION_PERCENT_LIMIT:
		options->percent_limit = option_percent("--percent-limit", argument);
		options->has_percent_limit = true;
		return 0;
	case OPTION_HELP:
		argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
		return 0;
	default:
		return parse_filter(&options->selection.filter, key, argument);
	}
}

const struct argp filter_options_argp = { known_options, parse_option };

static void free_names(char **list)
{
	array_for_each(name, list)
		free(*name);
	arrfree(list);
}

void filter_options_deinit(struct filter_options *options)
{
	struct filter *filter = &options->selection.filter;

	for (size_t label = 0; label < LABEL_FILTER_COUNT; label++)
		free_names(filter->labels[label]);
	array_for_each(label, filter->label_values) {
		free(label->name);
		free(label->value);
	}
	arrfree(filter->label_values);
	free_names(filter->from_dsos);
	free_names(filter->dsos);
	free_names(filter->symbols);
	pattern_destroy(filter->focus);
	pattern_destroy(filter->ignore);
	pattern_destroy(filter->from);
	pattern_destroy(filter->ignore_callees);
	pattern_destroy(filter->hide);
	pattern_destroy(filter->show);
}

static bool has_script_frames(const struct profile *profile)
{
	for (frame_id id = 0; id < profile->frames.count; id++) {
		if (frame_is_script(profile, profile_frame(profile, id)))
			return true;
	}
	return false;
}

void filter_options_warn_empty(const struct filter_options *options, const struct profile *profile)
{
	const char *label = filter_missing_label(&options->selection.filter, profile);
	bool has_weight = false;

	for (uint32_t sample = 0; sample < profile->samples.count; sample++)
		has_weight |= profile_sample_values(profile, sample)[profile->default_type] != 0;
	if (!profile->samples.count)
		log_warning("the profile has no samples");
	else if (!has_weight)
		log_warning("the profile has no samples of type '%s'",
			    profile_string(profile, profile->types[profile->default_type].name));
	else if (label)
		log_warning("no sample matches the filter: the profile has no '%s' labels", label);
	else if (options->selection.filter.script_frames && !has_script_frames(profile))
		log_warning(
			"no sample matches the filter: no frame is marked as interpreted or JIT code");
	else
		log_warning("no sample matches the filter");
}

/* The heaviest values of the sort key @key that contain the last name asked for. */
static void suggest_names(const struct profile *profile, const char *key, char **wanted)
{
	struct selection_options everything = { .column = profile->default_type };
	struct histogram_options rows = { .children = true };
	AUTO_SELECTION struct selection *selection = NULL;
	size_t suggested = 0;

	if (!wanted || selection_create(profile, &everything, &selection))
		return;
	sort_keys_add(&rows.keys, key);

	AUTO_HISTOGRAM struct histogram *histogram = histogram_create(selection, &rows);

	array_for_each(row, histogram->rows) {
		const char *name = histogram_cell(histogram, row, 0)->text;

		if (strcasestr(name, arrlast(wanted)) && strcmp(name, arrlast(wanted)) != 0 &&
		    suggested++ < MOST_SUGGESTIONS)
			log_info("  the profile has: %s", name);
	}
}

int filter_options_select(const struct filter_options *options, const struct profile *profile,
			  struct selection **selection)
{
	struct selection_options chosen = options->selection;

	chosen.column = profile->default_type;

	int error = selection_create(profile, &chosen, selection);

	if (error || (*selection)->kept.weight)
		return error;
	filter_options_warn_empty(options, profile);
	suggest_names(profile, "sym", chosen.filter.symbols);
	suggest_names(profile, "dso", chosen.filter.from_dsos ?: chosen.filter.dsos);
	suggest_names(profile, "comm", chosen.filter.labels[FILTER_COMM]);
	return 0;
}
