#include "cli/report_options.h"

#include <string.h>

#include "cli/command.h"

#define THREAD_KEYS "comm,tid,state,sym"
#define DEFAULT_KEYS "comm,dso,sym"
#define DEFAULT_EDGE_KEYS "comm,dso_from,symbol_from,symbol_to"

enum {
	OPTION_CHILDREN = 256,
	OPTION_NO_CHILDREN,
	OPTION_HIERARCHY,
	OPTION_TOTAL_PERIOD,
	OPTION_FULL_NAMES,
	OPTION_JSON,
	OPTION_STDIO,
};

static const struct argp_option options[] = {
	{ .doc = "Rows:", .group = 1 },
	{ "sort", 's', "KEYS", 0,
	  "A row for each combination of: comm pid tid cgroup container pod state dso sym srcline "
	  "srcfile process inclusive caller parent waker lock symbol_from symbol_to dso_from dso_to "
	  "(" DEFAULT_KEYS "). A key may also be label:NAME" },
	{ "children", OPTION_CHILDREN, NULL, 0,
	  "Count callees' weight with their callers (default)" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Show and sort by Self alone" },
	{ "parent", 'p', "REGEX", 0, "Add the innermost matching function as a key" },
	{ "exclude-other", 'x', NULL, 0, "Hide samples that have no such parent" },
	{ "branch-stack", 'b', "SOURCE", OPTION_ARG_OPTIONAL,
	  "A row for each edge, from callchain or branch (whichever the file has)" },
	{ "hierarchy", OPTION_HIERARCHY, NULL, 0, "Nest one level for each key" },
	{ "hi", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ .doc = "Call graphs:" },
	{ "call-graph", 'g', "FIELDS", OPTION_ARG_OPTIONAL,
	  "Any of: fractal|graph|flat|folded|none, THRESHOLD[,LIMIT], caller|callee, "
	  "function|srcline|address, percent|period|count" },
	{ "inverted", 'G', NULL, 0, "Callers first, as -g caller" },
	{ .doc = "Output:" },
	{ "show-nr-samples", 'n', NULL, 0, "Add Self's number of samples" },
	{ "show-total-period", OPTION_TOTAL_PERIOD, NULL, 0, "Add Self's weight" },
	{ "full-names", OPTION_FULL_NAMES, NULL, 0, "Keep template arguments" },
	{ "field-separator", 't', "SEP", 0, "Write rows as CSV, with SEP between fields" },
	{ "json", OPTION_JSON, "compact", OPTION_ARG_OPTIONAL,
	  "Write rows and their trees as JSON; compact has one tree for all rows" },
	{ "stdio", OPTION_STDIO, NULL, 0, "Write text, also on a terminal" },
	{},
};

static bool reads_as_call_graph(const char *word)
{
	AUTO_FREE char *problem = call_graph_option_parse(&(struct call_graph_option){}, word);

	return !problem;
}

static enum edge_source parse_edge_source(const char *word)
{
	if (strcasecmp(word, "callchain") == 0)
		return EDGES_CALLCHAIN;
	return strcasecmp(word, "branch") == 0 ? EDGES_BRANCH : EDGES_NONE;
}

static bool reads_as_edge_source(const char *word)
{
	return parse_edge_source(word) != EDGES_NONE;
}

/* Takes the next word if it reads as a value, or looks more like a mistyped one than a file. */
static const char *optional_value(struct argp_state *state, bool (*reads_as_value)(const char *))
{
	const char *word = state->next < state->argc ? state->argv[state->next] : "-";

	if (*word == '-')
		return NULL;

	bool looks_like_file = !access(word, F_OK) || (strpbrk(word, "./") && !strchr(word, ','));

	if (looks_like_file && !reads_as_value(word))
		return NULL;
	state->next++;
	return word;
}

static void set_call_graph(struct report_request *request, const char *value)
{
	AUTO_FREE char *problem = call_graph_option_parse(&request->report.graph, value ?: "");

	if (problem)
		usage_error("-g: %s", problem);
	request->has_graph = true;
}

static void set_edge_source(struct report_request *request, const char *value)
{
	request->edges = value ? parse_edge_source(value) : EDGES_ANY;
	if (request->edges == EDGES_NONE)
		usage_error("-b: '%s' is neither callchain nor branch", value);
}

static void complete_rows(struct report_request *request)
{
	struct histogram_options *rows = &request->report.rows;

	if (!rows->keys.count && request->by_thread && !request->edges) {
		sort_keys_add(&rows->keys, THREAD_KEYS);
		request->no_children = true;
	}
	if (!rows->keys.count)
		sort_keys_add(&rows->keys, request->edges ? DEFAULT_EDGE_KEYS : DEFAULT_KEYS);
	if (request->parent)
		sort_keys_add(&rows->keys, "parent");
	else if (rows->hide_other || sort_keys_have_scope(&rows->keys, KEY_PARENT))
		usage_error("%s needs --parent REGEX",
			    rows->hide_other ? "-x" : "the key 'parent'");
	if (!request->edges && sort_keys_have_edges(&rows->keys))
		request->edges = EDGES_ANY;
	if (request->edges &&
	    (sort_keys_have_scope(&rows->keys, KEY_FRAME) || !sort_keys_have_edges(&rows->keys)))
		usage_error("edges are sorted by symbol_from, symbol_to, dso_from or dso_to,\n"
			    "  and not by dso, sym, srcline or srcfile");
	rows->parent = request->parent;
	rows->children = !request->edges && (!request->no_children || rows->keys.wants_children);
	request->filters.selection.filter.self_only = !request->edges && !rows->children;
}

void report_request_complete(struct report_request *request)
{
	struct report_options *report = &request->report;

	if (request->json && request->separator)
		usage_error("give either --json or -t");
	complete_rows(request);
	if (request->filters.has_percent_limit) {
		report->percent_limit = request->filters.percent_limit;
		if (!report->graph.has_threshold)
			report->graph.threshold = report->percent_limit;
		report->graph.has_threshold = true;
	} else if (!request->has_graph) {
		report->least_branch_percent = DEFAULT_THRESHOLD_PERCENT;
		/* A script would not notice that rows are missing. */
		report->brief = !request->json && !request->separator;
		report->percent_limit = report->brief ? DEFAULT_THRESHOLD_PERCENT : 0;
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct report_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filters;
		break;
	case ARGP_KEY_SUCCESS:
		report_request_complete(request);
		break;
	case 's':
		if (sort_keys_parse(&request->report.rows.keys, argument, &request->label_keys))
			exit(EXIT_USAGE);
		break;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		request->no_children = key == OPTION_NO_CHILDREN;
		break;
	case 'p':
		option_pattern(&request->parent, "--parent", argument);
		break;
	case 'x':
		request->report.rows.hide_other = true;
		break;
	case 'b':
		set_edge_source(request, argument ?: optional_value(state, reads_as_edge_source));
		break;
	case OPTION_HIERARCHY:
		request->report.hierarchy = true;
		break;
	case 'g':
		set_call_graph(request, argument ?: optional_value(state, reads_as_call_graph));
		break;
	case 'G':
		request->report.graph.order = ORDER_CALLER;
		request->report.graph.has_order = true;
		break;
	case 'n':
		request->text.show_count = true;
		break;
	case OPTION_TOTAL_PERIOD:
		request->text.show_weight = true;
		break;
	case OPTION_FULL_NAMES:
		request->text.full_names = true;
		break;
	case 't':
		if (!*argument || strpbrk(argument, "\"\r\n"))
			usage_error(
				"-t: a separator cannot be empty, or hold a quote or a line end");
		request->separator = strcmp(argument, "\\t") == 0 ? "\t" : argument;
		break;
	case OPTION_JSON:
		if (argument && strcasecmp(argument, "compact") != 0)
			usage_error("--json: the only form to choose is compact, not '%s'",
				    argument);
		request->json = true;
		request->compact = argument;
		break;
	case OPTION_STDIO:
		request->stdio = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = { { &filter_options_argp }, {} };

const struct argp report_request_argp = { options, parse_option, .children = children };

void report_request_deinit(struct report_request *request)
{
	filter_options_deinit(&request->filters);
	pattern_destroy(request->parent);
	arena_deinit(&request->label_keys);
}
