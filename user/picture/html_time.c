#include "picture/html_time.h"

#include "base/clock.h"
#include "base/containers.h"
#include "graph/time_bins.h"
#include "picture/html_values.h"
#include "view/period_wording.h"

#define MOST_PERIODS 10

/* Sorted, with the weight that they have in @selection's type. An stb_ds array. */
static struct timeline_event *weighed_events(const struct selection *selection,
					     const struct profile *profile)
{
	struct timeline_event *events = timeline_sorted_events(profile);
	size_t kept = 0;

	array_for_each(event, events) {
		event->weight = selection_event_weight(selection, event);
		if (event->weight > 0 &&
		    profile_sample_values(profile, event->sample)[selection->column])
			events[kept++] = *event;
	}
	if (events)
		arrsetlen(events, kept);
	return events;
}

static json_object *put_series(unsigned char **bytes, const struct timeline_event *events,
			       const uint32_t *numbers, int64_t origin_ms)
{
	json_object *series = json_object_new_object();

	array_for_each(event, events)
		html_put_number(bytes, event == events ? 0 : event->start_ms - event[-1].start_ms);
	array_for_each(event, events)
		html_put_number(bytes, event->length_ms);
	array_for_each(event, events)
		html_put_number(bytes, numbers ? numbers[event->sample] : 0);
	array_for_each(event, events)
		html_put_number(bytes, event->weight);
	json_set_number(series, "size", arrlen(events));
	json_set_number(series, "start", events->start_ms - origin_ms);
	return series;
}

static json_object *new_interval(struct interval interval, int64_t origin_ms)
{
	json_object *object = json_object_new_object();

	json_set_number(object, "start", interval.start_ms - origin_ms);
	json_set_number(object, "end", interval.end_ms - origin_ms);
	return object;
}

static json_object *new_recorded(const struct profile *profile, int64_t origin_ms)
{
	json_object *list = json_object_new_array();

	array_for_each(interval, profile->timeline.recorded)
		json_append(list, new_interval(*interval, origin_ms));
	return list;
}

static json_object *new_processes(const struct profile *profile, int64_t origin_ms)
{
	json_object *list = json_object_new_array();

	array_for_each(process, profile->processes.list) {
		json_object *object = json_object_new_object();

		json_set_number(object, "pid", process->pid);
		json_set_number(object, "parent", process->parent_pid);
		if (process->start_ns)
			json_set_number(object, "start",
					process->start_ns / NS_PER_MILLISECOND - origin_ms);
		if (process->end_ns)
			json_set_number(object, "end",
					process->end_ns / NS_PER_MILLISECOND + 1 - origin_ms);
		json_set(object, "command",
			 html_new_text(profile_string(profile, process->command)));
		json_set(object, "commandLine",
			 html_new_text(profile_string(profile, process->command_line)));
		json_append(list, object);
	}
	return list;
}

static json_object *new_periods(const struct selection *selection, int64_t origin_ms)
{
	struct period *periods = periods_find(selection, MOST_PERIODS);
	json_object *list = json_object_new_array();

	array_for_each(period, periods) {
		AUTO_FREE char *headline = period_headline(selection, period);
		json_object *object = new_interval(period->times[period->strongest], origin_ms);

		json_set(object, "headline", html_new_text(headline));
		json_append(list, object);
	}
	periods_destroy(periods);
	return list;
}

json_object *html_time_encode(const struct selection *selection, const uint32_t *numbers,
			      unsigned char **bytes)
{
	const struct profile *source = selection->source;
	AUTO_ARRFREE struct timeline_event *events = weighed_events(selection, selection->profile);

	if (!arrlen(events) || !timeline_exists(source))
		return NULL;

	int64_t origin_ms = timeline_origin_ms(source);
	json_object *time = json_object_new_object();

	json_set(time, "kept", put_series(bytes, events, numbers, origin_ms));
	if (selection->total.weight != selection->kept.weight) {
		AUTO_ARRFREE struct timeline_event *all = weighed_events(selection, source);

		json_set(time, "all", put_series(bytes, all, NULL, origin_ms));
	}
	if (source->start_ns)
		json_set_number(time, "epoch", origin_ms);
	json_set_number(time, "resolution", timeline_resolution_ms(source));
	json_set(time, "recorded", new_recorded(source, origin_ms));
	json_set(time, "processes", new_processes(source, origin_ms));
	json_set(time, "periods", new_periods(selection, origin_ms));
	return time;
}
