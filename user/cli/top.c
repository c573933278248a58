/* stacktally top: the TUI, on the last seconds of a recording that goes on. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/output_file.h"
#include "base/stop_signals.h"
#include "cli/annotate.h"
#include "cli/child_options.h"
#include "cli/command.h"
#include "cli/record_options.h"
#include "cli/report_options.h"
#include "format/pprof.h"
#include "record/child.h"
#include "record/live.h"
#include "tui/tui.h"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_DELAY_NS NS_PER_SECOND
#define DEFAULT_KEEP_NS (10 * NS_PER_SECOND)
#define SHORTEST_DELAY_NS (100 * NS_PER_MILLISECOND)
#define MOST_WINDOWS 600
#define COMMAND_GRACE_MS 2000

enum {
	OPTION_KEEP = 0x700,
	OPTION_RUN_AS,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
};

struct top_job {
	struct record_arguments arguments;
	struct report_request request;
	struct annotate_paths paths;
	struct child_options command;
	uint64_t delay_ns, keep_ns;
	bool has_children_option;
	struct child child;
};

static const struct argp_option options[] = {
	{ "delay", 'd', "DURATION", 0, "Between two updates (1s)", 1 },
	{ "keep", OPTION_KEEP, "DURATION", 0, "Show the samples of this long (10s)" },
	{ "zero", 'z', NULL, 0, "Show only those since the last update" },
	{ "children", OPTION_CHILDREN, NULL, 0,
	  "Sort by Children (default for --off-cpu and --wall)" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Sort by Self (default otherwise)" },
	{ "run-as", OPTION_RUN_AS, "USER", 0, "Run CMD as this user" },
	{},
};

static size_t window_count(const struct top_job *job)
{
	return job->keep_ns ? (job->keep_ns - 1) / job->delay_ns + 1 : 1;
}

static void check_options(struct argp_state *state, const struct top_job *job)
{
	child_options_check(state, &job->command);
	if (job->delay_ns < SHORTEST_DELAY_NS)
		argp_error(state, "-d takes at least 100ms");
	if (window_count(job) > MOST_WINDOWS)
		argp_error(state, "--keep takes at most %d times the delay of -d", MOST_WINDOWS);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->arguments;
		state->child_inputs[1] = &job->paths;
		state->child_inputs[2] = &job->request;
		return 0;
	case 'd':
		job->delay_ns = option_duration(state, "-d", argument);
		return 0;
	case OPTION_KEEP:
		job->keep_ns = option_duration(state, "--keep", argument);
		return 0;
	case 'z':
		job->keep_ns = 0;
		return 0;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		job->has_children_option = true;
		job->request.no_children = key == OPTION_NO_CHILDREN;
		return 0;
	case OPTION_RUN_AS:
		job->command.user = argument;
		return 0;
	case ARGP_KEY_ARG:
		child_options_take_command(state, &job->command);
		return 0;
	case ARGP_KEY_END:
		check_options(state, job);
		/* Every wait ends in the scheduler, so its Self says nothing. */
		if (!job->has_children_option)
			job->request.no_children = job->arguments.options.mode == MODE_EVENT;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* An stb_ds array of @all but those whose names are taken, or that are about text. */
static struct argp_option *options_for_top(const struct argp_option *all)
{
	static const char *const unwanted[] = {
		"pid",		"tid",	    "cgroup",	  "container",
		"call-graph",	"json",	    "stdio",	  "field-separator",
		"branch-stack", "children", "no-children"
	};
	struct argp_option *kept = NULL;

	for (; all->name || all->doc; all++) {
		bool wanted = true;

		for (size_t i = 0; all->name && i < ARRAY_SIZE(unwanted); i++)
			wanted &= strcmp(all->name, unwanted[i]) != 0;
		if (wanted)
			arrput(kept, *all);
	}
	arrput(kept, (struct argp_option){});
	return kept;
}

static void parse_arguments(struct top_job *job, int argc, char **argv)
{
	AUTO_ARRFREE struct argp_option *filter_list = options_for_top(filter_options_argp.options);
	AUTO_ARRFREE struct argp_option *report_list = options_for_top(report_request_argp.options);
	const struct argp filters = { filter_list, filter_options_argp.parser };
	const struct argp report = { report_list, report_request_argp.parser,
				     .children = (struct argp_child[]){ { &filters }, {} } };
	/* Of two equal short options the earlier counts: -p and -c are record's. */
	const struct argp_child children[] = {
		{ &record_arguments_argp }, { &source_dir_argp }, { &report, .group = 5 }, {}
	};
	const struct argp argp = {
		options, parse_option, "[-- CMD [ARG...]]",
		"Browse the last seconds of CMD, a scope or the whole machine, as they pass.\v"
		"The key ? lists the keys.",
		children
	};

	command_parse(&argp, argc, argv, ARGP_IN_ORDER, job);
	job->paths.names = job->arguments.options.names;
}

/* The screen and the keys are the TUI's, so the command gets /dev/null in their place. */
static int fork_command(struct top_job *job)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int saved[STDERR_FILENO + 1];

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}

	int error = child_init(&job->child, &job->command);

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		close_indirect(&saved[fd]);
	}
	if (error == -ENOENT)
		return log_failure(ENOENT, "--run-as: there is no user '%s'", job->command.user);
	if (error)
		return log_failure(-error, "cannot start the command: %s", strerror(-error));
	record_arguments_add_command(&job->arguments, &job->child, job->command.argv[0]);
	return 0;
}

static int exec_command(struct child *child)
{
	if (!child_exec(child))
		return 0;
	return log_failure(ECHILD, "cannot run %s%s", child->name,
			   child->exit_status == EXIT_NOT_FOUND ? ": there is no such command" :
								  "");
}

static void end_command(struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGTERM);
	if (!child_reap(child, COMMAND_GRACE_MS))
		log_warning("%s still runs, as process %d", child->name, child->pid);
}

static struct profile *take(void *live)
{
	return live_take(live);
}

static const char *state(void *live)
{
	return live_has_ended(live) ? "ended" : "live";
}

static void zero(void *live)
{
	live_zero(live);
}

static int save(const struct profile *profile, const char *path)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	if (!strcmp(path, "-") || !access(path, F_OK))
		return log_failure(EEXIST, "not saved: %s is taken", path);

	int error = output_file_open(&file, path);

	if (error)
		return error;
	pprof_write(profile, file.stream);
	return output_file_commit(&file);
}

static int watch(struct top_job *job)
{
	struct live_options windows = { job->delay_ns, window_count(job),
					job->child.pid ? job->child.pidfd : -1 };
	struct live *live;
	int error = live_create(&job->arguments.options, &windows, &live);

	if (error)
		return error;
	/* A save that meets a file size limit is a message. */
	signal(SIGXFSZ, SIG_IGN);

	AUTO_CLOSE int signals = stop_signals_open();
	struct tui_live_source source = {
		live, live_news_fd(live), signals, take, state, zero, save
	};
	struct tui_options tui = { job->request.filters.selection, job->request.report,
				   job->request.text, annotator_of_files(&job->paths), &source };

	error = (job->child.pid ? exec_command(&job->child) : 0) ?: tui_run(NULL, &tui);
	stop_signals_restore();
	end_command(&job->child);
	live_destroy(live);
	return error;
}

static int run_top(int argc, char **argv)
{
	struct top_job job = {
		.arguments.options = { .default_frequency = DEFAULT_FREQUENCY,
				       .names.dwarf = true },
		.delay_ns = DEFAULT_DELAY_NS,
		.keep_ns = DEFAULT_KEEP_NS,
	};
	int error = 0;

	parse_arguments(&job, argc, argv);
	if (!tui_is_available())
		error = log_failure(
			ENOTTY, "top needs a terminal\n"
				"  `stacktally record -d 10 --report` prints the same as text.");
	if (!error && job.command.argv)
		error = fork_command(&job);
	error = error ?: watch(&job);
	child_deinit(&job.child);
	arrfree(job.paths.source_dirs);
	report_request_deinit(&job.request);
	record_arguments_deinit(&job.arguments);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(top, 15, "Browse a command, processes, a container or the machine, live", run_top);
