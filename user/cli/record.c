/* stacktally record: one profile of a command, some processes, a container or the machine. */
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/stop_signals.h"
#include "cli/child_options.h"
#include "cli/command.h"
#include "cli/pictures.h"
#include "cli/record_options.h"
#include "cli/report.h"
#include "cli/summary.h"
#include "format/pprof.h"
#include "record/child.h"
#include "record/recorder.h"
#include "view/closing_lines.h"
#include "view/status_line.h"

/* Not a round number, so that it does not fall in step with the program's own timers. */
#define DEFAULT_FREQUENCY 999
#define STATUS_INTERVAL_NS (250 * NS_PER_MILLISECOND)
#define COMMAND_GRACE_MS 5000

enum {
	OPTION_REPORT = 0x100,
	OPTION_RUN_AS
};

struct record_job {
	struct record_arguments arguments;
	struct child_options command;
	const char *path;
	uint64_t duration_ns;
	bool report;

	char *profile_path;
	struct output_file output;
	struct output_file picture;
	struct child child;
	struct profile *profile;
	/* Whether the command was ended because the recording was over. */
	bool cut_short;
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0,
	  "Write to FILE (" DEFAULT_PROFILE_PATH "). x.svg or x.html is a picture beside x.pb.gz",
	  1 },
	{ "duration", 'd', "DURATION", 0, "Stop after this long: seconds, or 500ms, 10m, 2h" },
	{ "report", OPTION_REPORT, NULL, 0, "Print the report at the end" },
	{ "run-as", OPTION_RUN_AS, "USER", 0, "Run CMD as this user" },
	{},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->arguments;
		return 0;
	case 'o':
		job->path = argument;
		return 0;
	case 'd':
		job->duration_ns = option_duration(state, "-d", argument);
		return 0;
	case OPTION_REPORT:
		job->report = true;
		return 0;
	case OPTION_RUN_AS:
		job->command.user = argument;
		return 0;
	case ARGP_KEY_ARG:
		child_options_take_command(state, &job->command);
		return 0;
	case ARGP_KEY_END:
		job->command.divert_output = strcmp(job->path, "-") == 0;
		child_options_check(state, &job->command);
		if (job->command.divert_output && (job->report || isatty(STDOUT_FILENO)))
			argp_error(state,
				   "-o - needs standard output to be a pipe or a file of its own");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void keep_profile(void *context, struct profile *profile)
{
	struct record_job *job = context;

	job->profile = profile;
}

/* Returns the signal that the command should get, or 0. */
static int sample_until_done(struct record_job *job, struct recorder *recorder, int signals)
{
	struct pollfd fds[] = { { signals, POLLIN },
				{ job->child.pid ? job->child.pidfd : -1, POLLIN } };
	uint64_t start = monotonic_ns() - recorder_progress(recorder).elapsed_ns;
	uint64_t end = job->duration_ns ? start + job->duration_ns : UINT64_MAX;

	for (;;) {
		uint64_t tick = monotonic_ns() + STATUS_INTERVAL_NS;

		if (recorder_wait(recorder, MIN(tick, end), fds, ARRAY_SIZE(fds))) {
			if (!fds[0].revents)
				return 0;

			struct stop_signal received = stop_signals_read(signals);

			return received.from_terminal ? 0 : received.number;
		}
		job->cut_short = monotonic_ns() >= end || recorder_scope_has_ended(recorder);
		if (job->cut_short)
			return SIGTERM;

		struct recorder_progress progress = recorder_progress(recorder);

		status_line_show(progress.elapsed_ns, progress.taken, progress.lost,
				 job->child.pid);
	}
}

static int sample(struct record_job *job)
{
	struct recorder *recorder;
	int error = recorder_create(&job->arguments.options,
				    (struct profile_sink){ keep_profile, job }, &recorder);

	if (error)
		return error;

	AUTO_CLOSE int signals = stop_signals_open();

	recorder_start(recorder);
	error = job->child.pid ? child_exec(&job->child) : 0;
	if (!error) {
		int for_command = sample_until_done(job, recorder, signals);

		recorder_stop(recorder);
		status_line_clear();
		if (for_command && job->child.pid)
			kill(job->child.pid, for_command);
	}
	recorder_destroy(recorder);
	return error;
}

static int start_command(struct record_job *job)
{
	int error = child_init(&job->child, &job->command);

	record_arguments_add_command(&job->arguments, &job->child, job->command.argv[0]);
	return error;
}

static int command_status(struct record_job *job)
{
	if (!child_reap(&job->child, COMMAND_GRACE_MS)) {
		log_warning("%s still runs, as process %d", job->child.name, job->child.pid);
		return EXIT_SUCCESS;
	}
	return job->cut_short && job->child.exit_status == 128 + SIGTERM ? EXIT_SUCCESS :
									   job->child.exit_status;
}

static int open_outputs(struct record_job *job)
{
	bool draws = pictures_path_is_picture(job->path);
	int stem = draws ? strrchr(job->path, '.') - job->path : 0;

	job->profile_path = draws ? xasprintf("%.*s.pb.gz", stem, job->path) : xstrdup(job->path);
	return (draws ? output_file_open(&job->picture, job->path) : 0) ?:
		       output_file_open(&job->output, job->profile_path);
}

static int write_picture(struct record_job *job)
{
	int error = pictures_write(job->path, job->profile, job->picture.stream) ?:
			    output_file_commit(&job->picture);

	if (!error)
		log_info("wrote %s", job->path);
	return error;
}

static int record(struct record_job *job)
{
	int failure = job->command.argv ? EXIT_OWN_FAILURE : EXIT_FAILURE;

	if (job->command.argv && start_command(job))
		return failure;
	/* Only now, so that the command keeps its own. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (open_outputs(job))
		return failure;
	if (sample(job))
		return job->child.exit_status ? job->child.exit_status : failure;
	pprof_write(job->profile, job->output.stream);

	int error = output_file_commit(&job->output);

	stop_signals_restore();

	int status = command_status(job);

	if (!error)
		closing_lines_log(job->profile, job->profile_path);
	if (job->picture.stream && write_picture(job))
		return failure;
	if (job->report && report_print_default(job->profile))
		return failure;
	if (!error)
		summary_print_closing(job->profile,
				      strcmp(job->path, "-") ? job->profile_path : NULL);
	return error ? failure : status;
}

static int run_record(int argc, char **argv)
{
	const struct argp_child children[] = { { &record_arguments_argp }, {} };
	const struct argp argp = {
		options, parse_option, "[-- CMD [ARG...]]",
		"Sample CMD and all that it starts, or a scope, and write a profile.\v"
		"With neither, it samples the whole machine until Ctrl-C or -d. With both, CMD only sets how long. "
		"The rate is 999 Hz unless -F says otherwise.",
		children
	};
	struct record_job job = {
		.arguments.options = { .default_frequency = DEFAULT_FREQUENCY,
				       .timeline = true,
				       .names.dwarf = true },
		.path = DEFAULT_PROFILE_PATH,
	};

	command_parse(&argp, argc, argv, ARGP_IN_ORDER, &job);

	int status = record(&job);

	child_deinit(&job.child);
	output_file_deinit(&job.output);
	output_file_deinit(&job.picture);
	free(job.profile_path);
	profile_destroy(job.profile);
	record_arguments_deinit(&job.arguments);
	return status;
}

COMMAND(record, 10, "Sample a command, processes, a container or the machine", run_record);
