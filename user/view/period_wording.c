#include "view/period_wording.h"

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "view/json_writer.h"
#include "view/summary_line.h"

double period_seconds(const struct selection *selection, int64_t time_ms)
{
	return (double)(time_ms - timeline_origin_ms(selection->source)) / 1e3;
}

json_object *period_json_seconds(double seconds)
{
	AUTO_FREE char *text = xasprintf("%.3f", seconds);

	return json_object_new_double_s(seconds, text);
}

static char *word_length(double ms)
{
	return ms < 1e3 ? xasprintf("%.0f ms", ms) : xasprintf("%.2f s", ms / 1e3);
}

char *period_headline(const struct selection *selection, const struct period *period)
{
	struct interval time = period->times[period->strongest];
	AUTO_FREE char *length = word_length((double)(time.end_ms - time.start_ms));
	AUTO_FREE char *step = word_length(period_step_ms(period));
	char *text = xasprintf("%.3f-%.3f s: a %s of %s", period_seconds(selection, time.start_ms),
			       period_seconds(selection, time.end_ms),
			       period_kind_name(period->kind), length);

	if (arrlen(period->times) > 1)
		text_append(&text, ", one of %td that are %s apart", arrlen(period->times), step);
	return text;
}

char *period_cause_text(const struct period_cause *cause)
{
	char *text = line_name(cause->function);

	text_append(&text, " %.0f%% (usually %.0f%%)", cause->percent, cause->usual_percent);
	return text;
}

char *period_command(const struct selection *selection, struct interval time, const char *command,
		     const char *arguments)
{
	/* The start of an agent's directory moves, as windows are deleted and as "10m ago" does. */
	bool on_the_clock = selection->source->timeline.origin_moves;
	double origin = on_the_clock ? (double)timeline_origin_ms(selection->source) / 1e3 : 0;
	const char *mark = on_the_clock ? "@" : "";

	/* Last, since it then takes the place of a --time among the arguments. */
	return xasprintf("stacktally %s%s%s --time %s%.3f,%s%.3f", command, *arguments ? " " : "",
			 arguments, mark, origin + period_seconds(selection, time.start_ms), mark,
			 origin + period_seconds(selection, time.end_ms));
}

json_object *period_json(const struct selection *selection, const struct period *period,
			 size_t place, const char *arguments)
{
	struct interval time = period->times[place];
	json_object *object = json_object_new_object(), *functions = json_object_new_array();

	json_set(object, "start", period_json_seconds(period_seconds(selection, time.start_ms)));
	json_set(object, "end", period_json_seconds(period_seconds(selection, time.end_ms)));
	json_set(object, "kind", json_new_text(period_kind_name(period->kind)));
	json_set_number(object, "occurrences", arrlen(period->times));
	if (arrlen(period->times) > 1)
		json_set(object, "every", period_json_seconds(period_step_ms(period) / 1e3));
	if (selection_is_time(selection)) {
		json_set_percent(object, "cores", period->rate / NS_PER_MILLISECOND);
		json_set_percent(object, "usual_cores", period->usual_rate / NS_PER_MILLISECOND);
	}
	array_for_each(cause, period->causes) {
		json_object *function = json_new_name(cause->function);

		json_set_percent(function, "percent", cause->percent);
		json_set_percent(function, "usual_percent", cause->usual_percent);
		json_append(functions, function);
	}
	json_set(object, "functions", functions);
	if (arguments) {
		AUTO_FREE char *command = period_command(selection, time, "report", arguments);

		json_set(object, "command", json_new_text(command));
	}
	return object;
}
