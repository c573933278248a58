/* stacktally report: rows and call graphs. */
#include "cli/report.h"

#include <errno.h>

#include "base/containers.h"
#include "cli/annotate.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/report_options.h"
#include "cli/sample_types.h"
#include "cli/side_by_side_report.h"
#include "tui/tui.h"
#include "view/csv.h"
#include "view/json.h"
#include "view/report_text.h"

struct report_job {
	struct input_options input;
	struct report_request request;
	struct annotate_paths paths;
};

static bool has_call_chains(const struct profile *profile)
{
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		if (profile_sample_values(profile, sample)[profile->default_type] &&
		    profile_stack(profile, profile_sample(profile, sample)->stack).depth > 1)
			return true;
	}
	return false;
}

/* Makes the source of the edges the default sample type. */
static int choose_edge_source(const struct report_job *job, struct profile *profile)
{
	int branches = profile_find_type(profile, SAMPLE_TYPE_BRANCHES);
	enum edge_source source = job->request.edges;

	if (source == EDGES_NONE || !profile->samples.count)
		return 0;
	if (source == EDGES_BRANCH && branches < 0)
		return log_failure(
			ENODATA,
			"the profile has no branch records\n"
			"  They come from `stacktally record -b`, or `perf record -b` and `perf script -F +brstack`. Try -b callchain.");
	if (source == EDGES_BRANCH ||
	    (source == EDGES_ANY && branches >= 0 && !job->input.sample_type))
		profile->default_type = branches;
	if ((int)profile->default_type == branches ? source == EDGES_CALLCHAIN :
						     !has_call_chains(profile))
		return log_failure(ENODATA, "the profile has no call chains\n  %s",
				   branches < 0 ? "Record it with -g." : "Try -b branch.");
	return 0;
}

static int print_report(const struct report_request *request, const struct profile *profile,
			bool may_page)
{
	AUTO_SELECTION struct selection *selection = NULL;
	int error = filter_options_select(&request->filters, profile, &selection);

	if (error)
		return error;
	if (selection->count_column < 0 &&
	    (request->text.show_count || request->report.graph.value == VALUE_COUNT))
		return log_failure(ENODATA,
				   "the profile does not say how many samples are of '%s'\n"
				   "  --show-total-period and -g period show their weights.",
				   selection->event);

	AUTO_REPORT struct report *report = report_create(selection, &request->report);

	if (!report->lines && report->hidden_rows)
		log_warning("all %zu rows are under %g%%\n  --percent-limit 0 shows them.",
			    report->hidden_rows, report->options.percent_limit);
	else if (!report->lines && selection->kept.weight)
		log_warning("no sample makes a row with these options");

	struct terminal terminal = terminal_open(may_page);

	if (request->json)
		json_write_report(terminal.stream, report, request->compact);
	else if (request->separator)
		csv_write_report(terminal.stream, report, &request->text, request->separator);
	else
		report_text_print(&terminal, report, &request->text);
	return terminal_close(&terminal);
}

static bool uses_tui(const struct report_request *request)
{
	return !request->stdio && !request->json && !request->separator && tui_is_available();
}

static int show_report(const struct report_job *job, struct profile *profile)
{
	const struct report_request *request = &job->request;
	struct tui_options options = { request->filters.selection, request->report, request->text,
				       annotator_of_files(&job->paths) };
	AUTO_ARRFREE size_t *columns = NULL;

	if (job->input.sample_type &&
	    !sample_types_find(profile, job->input.sample_type, &columns) && arrlen(columns) > 1)
		return side_by_side_report(request, profile, columns);
	if (!uses_tui(request))
		return print_report(request, profile, true);
	return tui_run(profile, &options);
}

int report_print_default(const struct profile *profile)
{
	struct report_request request = {};

	report_request_complete(&request);
	return print_report(&request, profile, false);
}

static error_t parse_option(int key, UNUSED char *argument, struct argp_state *state)
{
	struct report_job *job = state->input;

	if (key == ARGP_KEY_END)
		job->request.by_thread = job->input.period.at;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &job->input;
	state->child_inputs[1] = &job->request;
	state->child_inputs[2] = &job->paths;
	return 0;
}

static int run_report(int argc, char **argv)
{
	const struct argp_child children[] = { { &input_options_argp },
					       { &report_request_argp },
					       { &annotate_paths_argp, 0,
						 "Programs and source, for the TUI's key a:", 11 },
					       {} };
	const struct argp argp = {
		NULL, parse_option, "[FILE...]",
		"Show where the weight is, and who calls what. A FILE is pprof, folded stacks, "
		"perf.data, or the stacks that perf, bpftrace or bcc print; several are merged.",
		children
	};
	struct report_job job = { .input.takes_several_types = true };
	AUTO_PROFILE struct profile *profile = NULL;

	command_parse(&argp, argc, argv, 0, &job);
	job.input.ignores_times = !uses_tui(&job.request) &&
				  !sort_keys_have_scope(&job.request.report.rows.keys, KEY_PROCESS);

	int error = input_options_load(&job.input, &profile)  ?:
			    choose_edge_source(&job, profile) ?:
								show_report(&job, profile);

	arrfree(job.paths.source_dirs);
	report_request_deinit(&job.request);
	input_options_deinit(&job.input);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(report, 20, "Show a profile's rows and call graphs", run_report);
