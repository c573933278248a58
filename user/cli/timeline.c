/* stacktally timeline: activity over time, and the periods that stand out. */
#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "profile/facts.h"
#include "profile/quality.h"
#include "view/timeline_view.h"

/* Each is marked with one digit. */
#define MOST_PERIODS 9
#define MOST_ROWS 10
#define USUAL_COLUMNS 100
#define LEAST_BINS 20

enum {
	OPTION_JSON = 0x100,
	OPTION_THREADS,
};

struct timeline_job {
	struct input_options input;
	struct filter_options filters;
	bool json, by_thread;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "threads", OPTION_THREADS, NULL, 0, "Draw a row for each thread, not for each command" },
	{},
};

/* A period's command gives clock times, which "--since 10m" would soon leave behind. */
static const struct argp_option not_repeated[] = {
	{ "json" }, { "threads" }, { "since", .arg = "TIME" }, { "until", .arg = "TIME" }, {},
};

static error_t parse_option(int key, UNUSED char *argument, struct argp_state *state)
{
	struct timeline_job *job = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &job->input;
		state->child_inputs[1] = &job->filters;
		return 0;
	case OPTION_JSON:
		job->json = true;
		return 0;
	case OPTION_THREADS:
		job->by_thread = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static size_t count_bins(const struct timeline_job *job)
{
	struct winsize size = {};

	if (!job->json)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return MAX((size.ws_col ?: USUAL_COLUMNS) - TIMELINE_MARGIN_COLUMNS, LEAST_BINS);
}

static int require_times(const struct timeline_job *job, const struct profile *profile)
{
	/* That the period lies outside the recording has been said. */
	if (period_is_given(&job->input.period) && !timeline_exists(profile))
		return -ENODATA;
	return period_require_times(profile);
}

static void warn_of_blanks(const struct profile *profile)
{
	uint64_t gap_ns = profile_count(profile, COUNT_GAP_NS);
	uint64_t missed = profile_missed_in_time(profile);

	if (gap_ns)
		log_warning(
			"the event was off for %.2f s to keep to --max-overhead, so a blank need not be a pause, and none is listed",
			(double)gap_ns / NS_PER_SECOND);
	else if (missed)
		log_warning(
			"%" PRIu64
			" samples or their times were lost, so a pause that they could fill is not listed",
			missed);
}

static int print_timeline(const struct timeline_job *job, const struct profile *profile,
			  const char *arguments)
{
	AUTO_SELECTION struct selection *selection = NULL;
	int error = require_times(job, profile) ?:
			    filter_options_select(&job->filters, profile, &selection);

	if (error)
		return error;
	warn_of_blanks(profile);

	struct period *periods = periods_find(selection, MOST_PERIODS);
	CLEANUP(activity_deinit) struct activity activity;
	struct timeline_view view = { &activity, periods, arguments };

	activity_init(&activity, selection, count_bins(job), MOST_ROWS, job->by_thread);

	struct terminal terminal = terminal_open(false);

	if (job->json)
		timeline_view_write_json(terminal.stream, &view);
	else
		timeline_view_print(&terminal, &view);
	periods_destroy(periods);
	return terminal_close(&terminal);
}

static int run_timeline(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &filter_options_argp },
					       {} };
	const struct argp argp = {
		options, parse_option, "[FILE...]",
		"Draw activity over time, and list the periods that stand out: a change of functions, "
		"a burst, a pause, or a stall that repeats.",
		children
	};
	struct timeline_job job = {};
	AUTO_PROFILE struct profile *profile = NULL;
	AUTO_FREE char *arguments = input_quote_arguments(argc, argv, not_repeated);

	command_parse(&argp, argc, argv, 0, &job);

	int error = input_options_load(&job.input, &profile) ?:
			    print_timeline(&job, profile, arguments);

	filter_options_deinit(&job.filters);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(timeline, 25, "Show activity over time, and the periods that stand out", run_timeline);
