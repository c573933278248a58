/* stacktally agent: sampling that is left on. */
#include "agent/agent.h"

#include "agent/credentials.h"
#include "agent/series_labels.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/record_options.h"
#include "format/otlp.h"

#define DEFAULT_FREQUENCY 99
#define DEFAULT_MAX_OVERHEAD 2
#define MINUTE_NS (60 * NS_PER_SECOND)
#define DAY_NS (MINUTE_NS * 60 * 24)
#define SHORTEST_WINDOW_NS (100 * NS_PER_MILLISECOND)
/* Pyroscope refuses what began over an hour ago. */
#define LONGEST_PUSHED_WINDOW_NS (30 * MINUTE_NS)

enum {
	OPTION_DIR = 0x100,
	OPTION_WINDOW,
	OPTION_KEEP,
	OPTION_MAX_DISK,
	OPTION_MAX_MEMORY,
	OPTION_METRICS_FILE,
	OPTION_PUSH,
	OPTION_OTLP,
	OPTION_SHORT_FOR_OFF_CPU,
	OPTION_PUSH_CA,
	OPTION_PUSH_CREDENTIALS,
	OPTION_TENANT,
	OPTION_SERVICE,
	OPTION_LABEL,
};

struct agent_job {
	struct record_arguments arguments;
	struct agent_options options;
};

static const struct argp_option options[] = {
	{ "dir", OPTION_DIR, "DIR", 0, "Write one profile for each window into DIR", 1 },
	{ "window", OPTION_WINDOW, "DURATION", 0, "The length of a window (60s)" },
	{ "keep", OPTION_KEEP, "DURATION", 0, "Delete windows that are older (7d)" },
	{ "max-disk", OPTION_MAX_DISK, "SIZE", 0, "Delete the oldest windows beyond SIZE (1G)" },
	{ "max-memory", OPTION_MAX_MEMORY, "SIZE", 0, "Fit caches and windows into SIZE (256M)" },
	{ "metrics-file", OPTION_METRICS_FILE, "FILE", 0,
	  "Write the agent's health to FILE, for node_exporter" },
	{ "me", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ NULL, 0, NULL, 0, "Sending to a server:", 5 },
	{ "push", OPTION_PUSH, "URL", 0, "Also send each window to Pyroscope" },
	{ "otlp", OPTION_OTLP, "URL", 0,
	  "Or to an OpenTelemetry Collector, over HTTP (" OTLP_VERSION ")" },
	{ "o", OPTION_SHORT_FOR_OFF_CPU, NULL, OPTION_HIDDEN },
	{ "push-credentials", OPTION_PUSH_CREDENTIALS, "FILE", 0,
	  "Read a token or USER:PASSWORD from FILE ($" CREDENTIALS_VARIABLE ")" },
	{ "push-ca", OPTION_PUSH_CA, "FILE", 0, "Trust the authorities in FILE, not the system's" },
	{ "tenant", OPTION_TENANT, "ID", 0, "The tenant, on a server that has several" },
	{ "service", OPTION_SERVICE, "NAME", 0,
	  "One service name for all (each container's or systemd service's own)" },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0, "A further label; may be repeated" },
	{},
};

static void add_label(struct push_options *push, const char *prefix, const char *text)
{
	AUTO_FREE char *label = xasprintf("%s%s", prefix, text);

	if (series_label_add(&push->labels, label))
		exit(EXIT_USAGE);
}

static void check_combination(struct argp_state *state, const struct agent_options *agent)
{
	const struct push_options *push = &agent->push;

	if (!agent->directory || !*agent->directory)
		argp_error(state, "--dir DIR is missing: where should the windows go?");
	if (agent->window_ns < SHORTEST_WINDOW_NS || agent->window_ns > DAY_NS)
		argp_error(state, "--window takes from 100ms to 1d");
	if (agent->keep_ns < agent->window_ns)
		argp_error(state, "--keep is shorter than one window; a bare number is seconds");
	if (agent->max_memory_bytes < AGENT_LEAST_MEMORY)
		argp_error(state, "--max-memory takes at least %lluM", AGENT_LEAST_MEMORY >> 20);
	if (agent->max_disk_bytes < 16 << 10)
		argp_error(state, "--max-disk takes at least 16K; a bare number is bytes");
	if (!push->url && (push->ca_path || push->credentials_path || push->tenant || push->labels))
		argp_error(state, "--label, --service, --tenant, --push-ca and --push-credentials "
				  "need --push or --otlp");
	if (push->protocol == &pyroscope_protocol && agent->window_ns > LONGEST_PUSHED_WINDOW_NS)
		argp_error(state, "with --push, --window takes at most 30m: Pyroscope refuses "
				  "what is over an hour old");
	if (push->url && push_options_check(push))
		exit(EXIT_USAGE);
}

static void choose_server(struct argp_state *state, struct push_options *push,
			  const struct push_protocol *protocol, const char *url)
{
	if (push->protocol && push->protocol != protocol)
		argp_error(state,
			   "give --push or --otlp, not both; a Collector can pass profiles on");
	push->protocol = protocol;
	push->url = url;
}

static error_t parse_push_option(int key, char *argument, struct argp_state *state,
				 struct push_options *push)
{
	if (key == OPTION_PUSH)
		choose_server(state, push, &pyroscope_protocol, argument);
	else if (key == OPTION_OTLP)
		choose_server(state, push, &otlp_protocol, argument);
	else if (key == OPTION_PUSH_CA)
		push->ca_path = argument;
	else if (key == OPTION_PUSH_CREDENTIALS)
		push->credentials_path = argument;
	else if (key == OPTION_TENANT)
		push->tenant = argument;
	else if (key == OPTION_SERVICE)
		add_label(push, SERIES_SERVICE "=", argument);
	else if (key == OPTION_LABEL)
		add_label(push, "", argument);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct agent_job *job = state->input;
	struct agent_options *agent = &job->options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->arguments;
		return 0;
	case OPTION_DIR:
		agent->directory = argument;
		return 0;
	case OPTION_WINDOW:
		agent->window_ns = option_duration(state, "--window", argument);
		return 0;
	case OPTION_KEEP:
		agent->keep_ns = option_duration(state, "--keep", argument);
		return 0;
	case OPTION_MAX_DISK:
		agent->max_disk_bytes = option_size(state, "--max-disk", argument);
		return 0;
	case OPTION_MAX_MEMORY:
		agent->max_memory_bytes = option_size(state, "--max-memory", argument);
		return 0;
	case OPTION_METRICS_FILE:
		agent->metrics_path = argument;
		return 0;
	case OPTION_SHORT_FOR_OFF_CPU:
		if (job->arguments.options.mode == MODE_WALL)
			argp_error(state, "give --off-cpu or --wall, not both");
		job->arguments.options.mode = MODE_OFF_CPU;
		return 0;
	case ARGP_KEY_END:
		check_combination(state, agent);
		return 0;
	default:
		return parse_push_option(key, argument, state, &agent->push);
	}
}

static int run_agent(int argc, char **argv)
{
	const struct argp_child children[] = { { &record_arguments_argp }, {} };
	const struct argp argp = {
		options, parse_option, "--dir DIR",
		"Sample the machine or a scope until SIGTERM, and write a profile for each window.\v"
		"The rate is 99 Hz unless -F says otherwise, and names come from symbol tables unless "
		"--dwarf is given. Read DIR with `stacktally report DIR --since 10m`.",
		children
	};
	struct agent_job job = {
		.arguments.options = { .default_frequency = DEFAULT_FREQUENCY, .timeline = true },
		.arguments.options.max_overhead = DEFAULT_MAX_OVERHEAD,
		.options = { .window_ns = MINUTE_NS,
			     .keep_ns = 7 * DAY_NS,
			     .max_disk_bytes = 1 << 30,
			     .max_memory_bytes = 256 << 20 },
	};

	command_parse(&argp, argc, argv, 0, &job);

	int error = agent_run(&job.options, &job.arguments.options);

	series_labels_free(job.options.push.labels);
	record_arguments_deinit(&job.arguments);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(agent, 65, "Keep sampling, into a directory of windows or to a server", run_agent);
