#include "cli/record_options.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/interner.h"
#include "base/quantity.h"
#include "capture/host.h"
#include "cli/symbol_options.h"
#include "record/child.h"
#include "record/process_tree.h"

#define MOST_MAP_ENTRIES (1 << 22)
#define LEAST_OVERHEAD 0.1
#define MOST_OVERHEAD 50
#define DEFAULT_MIN_WAKER "1ms"
#define ONE_SCOPE "give only one of -a, -p, --tree, -t, --cgroup and --container"

enum {
	OPTION_CGROUP = 0x500,
	OPTION_CONTAINER,
	OPTION_TREE,
	OPTION_CALL_GRAPH,
	OPTION_IDLE,
	OPTION_OFF_CPU,
	OPTION_WALL,
	OPTION_MIN_BLOCK,
	OPTION_MEMORY,
	OPTION_WAKERS,
	OPTION_MAP_ENTRIES,
	OPTION_TABLE_MEMORY,
	OPTION_MAX_OVERHEAD,
	OPTION_NO_TIMELINE,
	OPTION_ARGS,
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "What to sample:", 2 },
	{ "all-cpus", 'a', NULL, 0, "The whole machine" },
	{ "a", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "pid", 'p', "PID[,...]", 0, "These processes, and those that they start" },
	{ "tree", OPTION_TREE, "PID[,...]", 0,
	  "These processes, and all their present and future descendants" },
	{ "tid", 't', "TID[,...]", 0, "These threads" },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "A cgroup and those below it" },
	{ "container", OPTION_CONTAINER, "ID|NAME", 0,
	  "A container, or namespace/pod[/container]" },
	{ "cpu", 'C', "CPUS", 0, "Only on these CPUs, such as 0,2-5" },
	{ "idle", OPTION_IDLE, NULL, 0, "Also idle CPUs" },
	{ NULL, 0, NULL, 0, "How to sample:", 3 },
	{ "freq", 'F', "HZ", 0, "Samples a second on each CPU, or max" },
	{ "event", 'e', "EVENT[,...]", 0,
	  "Events by perf's names, with :u or :k; tracepoints as group:name; uprobe:FILE:SYMBOL, "
	  "usdt:FILE:PROVIDER:NAME or kprobe:SYMBOL (" DEFAULT_EVENT ")" },
	{ "count", 'c', "N", 0, "One sample for every N events" },
	{ "branch-any", 'b', NULL, 0, "Also count taken branches, where the CPU records them" },
	{ "branch-filter", 'j', "KINDS", 0, "As -b, for some of: " BRANCH_FILTERS },
	{ "off-cpu", OPTION_OFF_CPU, NULL, 0, "Time that threads wait, in place of CPU time" },
	{ "wall", OPTION_WALL, NULL, 0, "Time that threads run and time that they wait, together" },
	{ "wa", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "w", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "wakers", OPTION_WAKERS, "MIN", OPTION_ARG_OPTIONAL,
	  "Also who ended each wait of MIN or more (" DEFAULT_MIN_WAKER "), and on which lock" },
	{ "min-block", OPTION_MIN_BLOCK, "DURATION", 0, "Only total the waits shorter than this" },
	{ "memory", OPTION_MEMORY, NULL, 0,
	  "Memory that became resident and still is, by the stack that first touched it" },
	{ "call-graph", OPTION_CALL_GRAPH, "dwarf|fp", 0,
	  "Walk stacks by .eh_frame (the default) or by frame pointers" },
	{ NULL, 'g', NULL, 0, "As in perf; stacks are always recorded" },
	{ "args", OPTION_ARGS, NULL, 0, "Keep command lines, which may hold secrets" },
	{ "no-timeline", OPTION_NO_TIMELINE, NULL, 0, "Leave out when each sample was taken" },
	{ "max-overhead", OPTION_MAX_OVERHEAD, "PERCENT", 0,
	  "Walk fewer stacks beyond this share of any CPU (10; 2 in the agent)" },
	{ "map-entries", OPTION_MAP_ENTRIES, "N", 0,
	  "Room for distinct stacks between two drains (by rate and CPUs)" },
	{ "ma", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "table-memory", OPTION_TABLE_MEMORY, "SIZE", 0, "Limit on all unwind tables" },
	{},
};

uint64_t option_duration(struct argp_state *state, const char *option, const char *text)
{
	uint64_t nanoseconds = 0;

	if (parse_duration(text, &nanoseconds) || !nanoseconds)
		argp_error(state, "%s takes a duration such as 30, 500ms, 10m or 2h, not '%s'",
			   option, text);
	return nanoseconds;
}

uint64_t option_size(struct argp_state *state, const char *option, const char *text)
{
	uint64_t bytes = 0;

	if (parse_size(text, &bytes) || !bytes)
		argp_error(state, "%s takes a size such as 64M or 2G, not '%s'", option, text);
	return bytes;
}

static uint64_t option_number(struct argp_state *state, const char *option, const char *text,
			      uint64_t most)
{
	uint64_t number = 0;

	if (parse_integer(text, 1, most, &number))
		argp_error(state, "%s takes a number from 1 to %" PRIu64 ", not '%s'", option, most,
			   text);
	return number;
}

static double parse_overhead(struct argp_state *state, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end[strspn(end, " %")] || !(percent >= LEAST_OVERHEAD && percent <= MOST_OVERHEAD))
		argp_error(state, "--max-overhead takes a percentage from %g to %d, not '%s'",
			   LEAST_OVERHEAD, MOST_OVERHEAD, text);
	return percent;
}

/* A task that was there twice would get two of each uprobe. */
static void drop_repeated_ids(pid_t **ids)
{
	CLEANUP(interner_deinit) struct interner seen = {};
	AUTO_ARRFREE pid_t *all = TAKE(*ids);

	array_for_each(id, all) {
		if (interner_add(&seen, id, sizeof(*id)) == arrlenu(*ids))
			arrput(*ids, *id);
	}
}

/* Blanks and newlines separate too, as in the output of pidof and pgrep. */
static void parse_ids(struct argp_state *state, const char *option, const char *text, pid_t **ids)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;

	for (const char *word; (word = strtok_r(NULL, ", \t\r\n", &rest));)
		arrput(*ids, option_number(state, option, word, PID_LIMIT - 1));
	if (!*ids)
		argp_error(state, "%s was given no id", option);
}

static void parse_processes(struct argp_state *state, bool whole_trees, const char *text,
			    struct scope *scope)
{
	if (scope->pids && scope->whole_trees != whole_trees)
		argp_error(state, ONE_SCOPE);
	scope->whole_trees = whole_trees;
	parse_ids(state, whole_trees ? "--tree" : "-p", text, &scope->pids);
}

static enum walk_method parse_call_graph(struct argp_state *state, const char *text)
{
	/* perf's "dwarf,SIZE" and "fp,DEPTH" set limits that do not apply here. */
	size_t length = strcspn(text, ",");
	uint64_t ignored;

	if (!text[length] || !parse_size(text + length + 1, &ignored)) {
		if (length == strlen("dwarf") && !strncasecmp(text, "dwarf", length))
			return WALK_BY_TABLES;
		if (length == strlen("fp") && !strncasecmp(text, "fp", length))
			return WALK_BY_FRAME_POINTERS;
	}
	argp_error(state, "--call-graph takes dwarf or fp, not '%s'", text);
	return WALK_BY_TABLES;
}

static void parse_cpus(struct argp_state *state, const char *text, struct scope *scope)
{
	free(scope->cpus);
	scope->cpus = xmalloc(sizeof(*scope->cpus));
	if (cpu_list_parse(text, scope->cpus))
		argp_error(state, "-C takes CPUs such as 0,2-5, not '%s'", text);
}

static void choose_mode(struct argp_state *state, struct record_options *record,
			enum record_mode mode)
{
	if (record->mode != MODE_EVENT && record->mode != mode)
		argp_error(state, mode == MODE_MEMORY || record->mode == MODE_MEMORY ?
					  "--memory does not go with --off-cpu or --wall" :
					  "give --off-cpu or --wall, not both");
	record->mode = mode;
}

static void check_mode(struct argp_state *state, const struct record_options *record)
{
	const struct event *event = record->events;

	if (!mode_has_waits(record->mode) && record->min_block_ns)
		argp_error(state, "--min-block needs --off-cpu or --wall");
	if (!mode_has_waits(record->mode) && record->min_waker_ns)
		argp_error(state, "--wakers needs --off-cpu or --wall");
	if (mode_has_waits(record->mode) &&
	    (record->event_count > 1 || !event_is_clock(event) || event->exclude_kernel ||
	     event->exclude_user || record->sample_idle))
		argp_error(
			state,
			"--off-cpu and --wall measure threads' time, so they take no -e or --idle");
	if (record->mode == MODE_OFF_CPU && (event->frequency || event->period))
		argp_error(state, "--off-cpu times every wait, so it takes no -F or -c");
}

static void choose_page_faults(struct argp_state *state, struct record_arguments *arguments)
{
	struct event_arguments *events = &arguments->events;

	if (events->texts || events->frequency || events->period || arguments->options.scope.cpus ||
	    arguments->options.sample_idle)
		argp_error(
			state,
			"--memory follows page faults on every CPU, so it takes no -e, -F, -c, -C or --idle");
	event_arguments_add(state, events, "minor-faults,major-faults");
	events->period = 1;
}

static void check_combination(struct argp_state *state, const struct record_arguments *arguments)
{
	const struct scope *scope = &arguments->options.scope;

	if (arguments->all_cpus + !!scope->pids + !!scope->tids + !!scope->cgroup +
		    !!scope->container >
	    1)
		argp_error(state, ONE_SCOPE);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;
	struct record_options *record = &arguments->options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &record->names;
		return 0;
	case 'a':
		arguments->all_cpus = true;
		return 0;
	case 'p':
	case OPTION_TREE:
		parse_processes(state, key == OPTION_TREE, argument, &record->scope);
		return 0;
	case 't':
		parse_ids(state, "-t", argument, &record->scope.tids);
		return 0;
	case OPTION_CGROUP:
		record->scope.cgroup = argument;
		return 0;
	case OPTION_CONTAINER:
		record->scope.container = argument;
		return 0;
	case 'C':
		parse_cpus(state, argument, &record->scope);
		return 0;
	case OPTION_OFF_CPU:
	case OPTION_WALL:
		choose_mode(state, record, key == OPTION_WALL ? MODE_WALL : MODE_OFF_CPU);
		return 0;
	case OPTION_MEMORY:
		choose_mode(state, record, MODE_MEMORY);
		return 0;
	case OPTION_MIN_BLOCK:
		if (parse_duration(argument, &record->min_block_ns))
			argp_error(state,
				   "--min-block takes a duration such as 100us or 1ms, not '%s'",
				   argument);
		return 0;
	case OPTION_WAKERS:
		if (parse_duration(argument ?: DEFAULT_MIN_WAKER, &record->min_waker_ns))
			argp_error(state,
				   "--wakers takes a duration such as 100us or 10ms, not '%s'",
				   argument);
		record->min_waker_ns = record->min_waker_ns ?: 1;
		return 0;
	case OPTION_IDLE:
		record->sample_idle = true;
		return 0;
	case 'F':
		arguments->events.frequency =
			strcasecmp(argument, "max") ?
				option_number(state, "-F", argument, INT32_MAX) :
				(uint64_t)host_sysctl("perf_event_max_sample_rate", 1);
		return 0;
	case 'e':
		event_arguments_add(state, &arguments->events, argument);
		return 0;
	case 'b':
	case 'j':
		event_arguments_add_branches(state, &arguments->events, argument ?: "any");
		return 0;
	case 'c':
		arguments->events.period = option_number(state, "-c", argument, 1ULL << 48);
		return 0;
	case OPTION_CALL_GRAPH:
		record->method = parse_call_graph(state, argument);
		return 0;
	case 'g':
		return 0;
	case OPTION_ARGS:
		record->arguments = true;
		return 0;
	case OPTION_NO_TIMELINE:
		record->timeline = false;
		return 0;
	case OPTION_MAX_OVERHEAD:
		record->max_overhead = parse_overhead(state, argument);
		return 0;
	case OPTION_MAP_ENTRIES:
		record->map_entries =
			option_number(state, "--map-entries", argument, MOST_MAP_ENTRIES);
		return 0;
	case OPTION_TABLE_MEMORY:
		record->table_bytes = option_size(state, "--table-memory", argument);
		return 0;
	case ARGP_KEY_END:
		drop_repeated_ids(&record->scope.pids);
		drop_repeated_ids(&record->scope.tids);
		check_combination(state, arguments);
		if (record->mode == MODE_MEMORY)
			choose_page_faults(state, arguments);
		event_arguments_complete(state, &arguments->events, record);
		check_mode(state, record);
		if (record->scope.pids && !record->scope.whole_trees)
			process_tree_hint(record->scope.pids);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child children[] = { { &symbol_options_argp, 0, "Names:", 4 }, {} };

const struct argp record_arguments_argp = { options, parse_option, .children = children };

void record_arguments_deinit(struct record_arguments *arguments)
{
	arrfree(arguments->options.scope.pids);
	arrfree(arguments->options.scope.tids);
	free(arguments->options.scope.cpus);
	event_arguments_deinit(&arguments->events);
}

void record_arguments_add_command(struct record_arguments *arguments, const struct child *child,
				  const char *path)
{
	struct record_options *record = &arguments->options;
	struct scope *scope = &record->scope;

	record->command_runtimes = child->runtimes;
	/* As in perf, -C by itself is all that runs on those CPUs. */
	if (arguments->all_cpus || scope->pids || scope->tids || scope->cgroup ||
	    scope->container || scope->cpus)
		return;
	scope->command_pid = child->pid;
	record->program = basename(path);
}
