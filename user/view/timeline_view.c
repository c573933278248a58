#include "view/timeline_view.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "store/time_range.h"
#include "view/json_writer.h"
#include "view/period_wording.h"
#include "view/summary_line.h"
#include "view/wording.h"

#define NAME_COLUMNS (TIMELINE_MARGIN_COLUMNS - 6)
#define BAR_LEVELS 8
#define AXIS_STEP 10
#define MOST_LISTED_TIMES 8

/* Weight for each ms of the bin that was recorded. */
static double rate_in(const struct time_bins *bins, const struct activity_row *row, size_t bin)
{
	return row->weights[bin] / (MAX(bins->recorded[bin], 0.5) * (double)bins->width_ms);
}

static double peak_rate(const struct time_bins *bins, const struct activity_row *row)
{
	double peak = 0;

	for (size_t bin = 0; bin < bins->count; bin++)
		peak = fmax(peak, rate_in(bins, row, bin));
	return peak;
}

static void print_row(const struct terminal *terminal, const struct activity *activity,
		      const struct activity_row *row, double peak)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	AUTO_FREE char *name = row->command ? text_printable(row->command->text) :
					      xstrdup(row == &activity->all ? "all" : "others");

	if (row->tid)
		text_append(&name, " %" PRId64, row->tid);
	name[line_fitting_bytes(name, NAME_COLUMNS)] = '\0';
	fprintf(terminal->stream, "%s%*s %3.0f%% ", name, NAME_COLUMNS - wording_width(name), "",
		100 * row->weight / activity->all.weight);
	for (size_t bin = 0; bin < activity->bins.count; bin++) {
		double rate = rate_in(&activity->bins, row, bin);

		fputs(bars[rate > 0 ? MAX(lround(BAR_LEVELS * rate / peak), 1) : 0],
		      terminal->stream);
	}
	fputc('\n', terminal->stream);
}

/* Each period's number, under its times. */
static void print_marks(const struct terminal *terminal, const struct timeline_view *view)
{
	const struct time_bins *bins = &view->activity->bins;
	AUTO_FREE char *marks = xasprintf("%*s", (int)bins->count, "");
	size_t end = 0;

	for (size_t i = arrlenu(view->periods); i--;) {
		array_for_each(time, view->periods[i].times) {
			size_t first = (time->start_ms - bins->start_ms) / bins->width_ms;
			size_t last = (time->end_ms - 1 - bins->start_ms) / bins->width_ms;

			memset(marks + first, '1' + (int)i, last + 1 - first);
			end = MAX(end, last + 1);
		}
	}
	if (end) {
		terminal_print(terminal, COLOUR_RED, "%*s%.*s", TIMELINE_MARGIN_COLUMNS, "",
			       (int)end, marks);
		fputc('\n', terminal->stream);
	}
}

static void print_axis(const struct terminal *terminal, const struct time_bins *bins)
{
	AUTO_FREE char *axis = xasprintf("%*s ", TIMELINE_MARGIN_COLUMNS - 1, "seconds");

	for (size_t bin = 0; bin < bins->count; bin += AXIS_STEP) {
		int64_t time_ms = time_bins_interval(bins, bin, bin).start_ms;
		AUTO_FREE char *label =
			xasprintf("|%.7g", period_seconds(bins->selection, time_ms));

		if (bin + strlen(label) <= MAX(bins->count, AXIS_STEP))
			text_append(&axis, "%*s%s",
				    (int)(TIMELINE_MARGIN_COLUMNS + bin - strlen(axis)), "", label);
	}
	terminal_print(terminal, COLOUR_DIM, "%s", axis);
	fputc('\n', terminal->stream);
}

static char *word_rate(const struct activity *activity, double per_ms)
{
	if (!selection_is_time(activity->bins.selection))
		return xasprintf("%.0f a second", per_ms * 1e3);
	return xasprintf("%.2f %s", per_ms / NS_PER_MILLISECOND,
			 activity->is_of_waits ? "threads" : "cores");
}

static void print_chart(const struct terminal *terminal, const struct timeline_view *view)
{
	const struct activity *activity = view->activity;
	const struct time_bins *bins = &activity->bins;
	const struct selection *selection = bins->selection;
	double peak = peak_rate(bins, &activity->all);
	AUTO_FREE char *full = word_rate(activity, peak);
	AUTO_FREE char *what = text_printable(!selection_is_time(selection) ? selection->event :
					      activity->is_of_waits	    ? "Waiting" :
									      "CPU use");

	terminal_print(terminal, COLOUR_BOLD, "%s%s%s", what,
		       selection->source->start_ns ? " from " : "",
		       selection->source->start_ns ? time_spell(bins->start_ms).text : "");
	fprintf(terminal->stream, "\nA column is %" PRId64 " ms, and a full bar %s.\n\n",
		bins->width_ms, full);
	if (arrlen(activity->rows) > 1)
		print_row(terminal, activity, &activity->all, peak);
	array_for_each(row, activity->rows)
		print_row(terminal, activity, row, peak);
	print_marks(terminal, view);
	print_axis(terminal, bins);
}

static void print_other_times(FILE *out, const struct selection *selection,
			      const struct period *period)
{
	if (arrlen(period->times) < 2)
		return;
	fputs("   at", out);
	for (size_t i = 0; i < MIN(arrlenu(period->times), MOST_LISTED_TIMES); i++)
		fprintf(out, "%s %.3f", i ? "," : "",
			period_seconds(selection, period->times[i].start_ms));
	fputs(arrlen(period->times) > MOST_LISTED_TIMES ? ", ... s\n" : " s\n", out);
}

static void print_period(const struct terminal *terminal, const struct timeline_view *view,
			 const struct period *period)
{
	const struct selection *selection = view->activity->bins.selection;
	AUTO_FREE char *headline = period_headline(selection, period);
	AUTO_FREE char *rate = word_rate(view->activity, period->rate);
	AUTO_FREE char *usual = word_rate(view->activity, period->usual_rate);
	AUTO_FREE char *command = period_command(selection, period->times[period->strongest],
						 "report", view->arguments);
	AUTO_FREE char *printable = text_printable(command);
	FILE *out = terminal->stream;

	fputc('\n', out);
	terminal_print(terminal, COLOUR_BOLD, "%td. %s", period - view->periods + 1, headline);
	fputc('\n', out);
	print_other_times(out, selection, period);
	if (!view->activity->is_of_waits)
		fprintf(out, "   %s (usually %s)\n", rate, usual);
	array_for_each(cause, period->causes) {
		AUTO_FREE char *text = period_cause_text(cause);

		fprintf(out, "   %s\n", text);
	}
	/* A command that cannot be shown as it is would do something else. */
	if (!strcmp(command, printable))
		fprintf(out, "   %s\n", command);
	if (period->kind == PERIOD_PAUSE &&
	    profile_find_type(selection->profile, SAMPLE_TYPE_WALL) < 0)
		fputs("   A recording with --wall would show what it waited for.\n", out);
}

void timeline_view_print(const struct terminal *terminal, const struct timeline_view *view)
{
	if (view->activity->rows)
		print_chart(terminal, view);
	array_for_each(period, view->periods)
		print_period(terminal, view, period);
	if (!view->periods)
		fprintf(terminal->stream, "%sNo period stands out.\n",
			view->activity->rows ? "\n" : "");
}

static json_object *new_row(const struct time_bins *bins, const struct activity_row *row)
{
	json_object *object = json_object_new_object(), *weights = json_object_new_array();

	if (row->command)
		json_set(object, "comm", json_new_text(row->command->text));
	if (row->tid)
		json_set_number(object, "tid", row->tid);
	for (size_t bin = 0; bin < bins->count; bin++)
		json_append(weights, json_object_new_int64(llroundf(row->weights[bin])));
	json_set(object, "weights", weights);
	return object;
}

void timeline_view_write_json(FILE *out, const struct timeline_view *view)
{
	const struct time_bins *bins = &view->activity->bins;
	const struct selection *selection = bins->selection;
	struct interval extent = timeline_extent(selection->source);
	json_object *root = json_object_new_object();
	json_object *periods = json_object_new_array(), *rows = json_object_new_array();

	array_for_each(period, view->periods) {
		json_append(periods,
			    period_json(selection, period, period->strongest, view->arguments));
		for (size_t place = 0; place < arrlenu(period->times); place++) {
			if (place != period->strongest)
				json_append(periods,
					    period_json(selection, period, place, view->arguments));
		}
	}
	array_for_each(row, view->activity->rows)
		json_append(rows, new_row(bins, row));
	json_set(root, "periods", periods);
	json_set(root, "event", json_new_text(selection->event));
	json_set(root, "unit", json_new_text(selection->unit));
	json_set(root, "start", period_json_seconds(period_seconds(selection, extent.start_ms)));
	json_set(root, "end", period_json_seconds(period_seconds(selection, extent.end_ms)));
	if (selection->source->start_ns)
		json_set(root, "origin",
			 period_json_seconds((double)timeline_origin_ms(selection->source) / 1e3));
	json_set(root, "resolution",
		 period_json_seconds(timeline_resolution_ms(selection->profile) / 1e3));
	json_set_number(root, "untimed",
			timeline_untimed_weight(selection->profile, selection->column));
	json_set(root, "step", period_json_seconds((double)bins->width_ms / 1e3));
	json_set(root, "activity", rows);
	json_emit(out, "", root);
	fputc('\n', out);
}
