#include "graph/time_slice.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "profile/quality.h"

struct slicing {
	const struct profile *from;
	struct profile *into;
	int count_column;
	/* By row of @from, the row in @into plus one. */
	uint32_t *rows;
};

static void copy_keys(struct interner *into, const struct interner *from)
{
	for (uint32_t id = into->count; id < from->count; id++)
		interner_add(into, interner_key(from, id), interner_key_size(from, id));
}

static struct profile *create_with_same_ids(const struct profile *from)
{
	struct profile *profile = profile_create();

	copy_keys(&profile->strings, &from->strings);
	copy_keys(&profile->mappings, &from->mappings);
	copy_keys(&profile->frames, &from->frames);
	copy_keys(&profile->label_sets, &from->label_sets);
	profile_copy_header(profile, from);
	array_for_each(inputs, from->frame_inputs)
		arrput(profile->frame_inputs, *inputs);
	profile->merges = from->merges;
	profile->timeline.halvings = from->timeline.halvings;
	profile->timeline.origin_ms = timeline_origin_ms(from);
	profile->timeline.origin_moves = from->timeline.origin_moves;
	processes_copy(profile, from);
	return profile;
}

static void add_part(struct slicing *slicing, struct timeline_event part)
{
	struct profile *into = slicing->into;
	uint32_t *row = &slicing->rows[part.sample];

	if (!part.weight && !part.count)
		return;
	if (!*row) {
		const struct sample *sample = profile_sample(slicing->from, part.sample);
		struct stack stack = profile_stack(slicing->from, sample->stack);

		*row = 1 + profile_add_row(into, profile_add_stack(into, stack.frames, stack.depth),
					   sample->labels);
	}
	part.sample = *row - 1;

	int64_t *values = profile_row_values(into, part.sample);

	values[part.column] += part.weight;
	if (slicing->count_column >= 0)
		values[slicing->count_column] += part.count;
	/* Not timeline_add(), which would round the part to ticks that reach outside. */
	arrput(into->timeline.events, part);
}

static void set_recorded(struct profile *into, const struct profile *from,
			 const struct interval *intervals, size_t count)
{
	into->duration_ns = 0;
	array_for_each(recorded, from->timeline.recorded) {
		for (size_t i = intervals_first_ending_after(intervals, count, recorded->start_ms);
		     i < count && intervals[i].start_ms < recorded->end_ms; i++) {
			struct interval common = interval_overlap(*recorded, intervals[i]);

			if (common.start_ms >= common.end_ms)
				continue;
			timeline_add_recorded(into, common);
			into->duration_ns += (common.end_ms - common.start_ms) * NS_PER_MILLISECOND;
		}
	}
	if (from->start_ns)
		into->start_ns = timeline_extent(into).start_ms * NS_PER_MILLISECOND;
}

static double ratio(uint64_t part, uint64_t whole)
{
	return whole ? MIN((double)part / (double)whole, 1) : 0;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* What part of the recording's count of this @name falls to the period, as best we can tell. */
static double part_of_count(const char *name, const struct quality *part,
			    const struct quality *whole, double of_duration)
{
	if (starts_with(name, COUNT_TRUNCATED))
		return ratio(part->truncated.samples, whole->truncated.samples);
	if (starts_with(name, "truncated_ns."))
		return ratio(part->truncated.weight, whole->truncated.weight);
	/* They belong where the timeline is blank, so a share by its samples would hide them. */
	if (starts_with(name, COUNT_LOST_TIMES))
		return 1;
	if (starts_with(name, COUNT_GAP_NS))
		return of_duration;
	return strstr(name, "_ns") ? ratio(part->recorded.weight, whole->recorded.weight) :
				     ratio(part->recorded.samples, whole->recorded.samples);
}

/* The recorder's counts have no times. Whole, they would seem a huge share of a short period. */
static void scale_counts(struct profile *into, const struct profile *from)
{
	static const char start[] = FACT_PREFIX FACT_COUNT_PREFIX;
	struct quality part = profile_quality(into), whole = profile_quality(from);
	double of_duration = ratio(into->duration_ns, from->duration_ns);
	bool has_counts = false;

	array_for_each(comment, into->comments) {
		const char *text = profile_string(into, *comment);
		const char *equals = strchr(text, '=');

		if (!equals || !starts_with(text, start))
			continue;
		has_counts = true;

		double share = part_of_count(text + strlen(start), &part, &whole, of_duration);
		AUTO_FREE char *scaled =
			xasprintf("%.*s=%.0f", (int)(equals - text), text,
				  ceil(strtod(equals + 1, NULL) * share - 1e-6) + 0.0);

		*comment = profile_add_string(into, scaled);
	}
	if (has_counts)
		profile_add_count(into, COUNT_ESTIMATED, 1);
}

struct profile *time_slice(const struct profile *profile, const struct interval *intervals,
			   size_t count)
{
	AUTO_FREE uint32_t *rows = xcalloc(profile->samples.count + 1, sizeof(*rows));
	struct slicing slicing = { profile, create_with_same_ids(profile),
				   profile_find_type(profile, SAMPLE_TYPE_SAMPLES), rows };

	set_recorded(slicing.into, profile, intervals, count);
	array_for_each(event, profile->timeline.events) {
		for (size_t i = intervals_first_ending_after(intervals, count, event->start_ms);
		     i < count && intervals[i].start_ms < timeline_event_end_ms(event); i++)
			add_part(&slicing, timeline_event_part(event, intervals[i]));
	}
	scale_counts(slicing.into, profile);
	return slicing.into;
}

/* From the moment to the event: 0 within it. */
static int64_t distance_ms(const struct timeline_event *event, int64_t time_ms)
{
	return MAX(0, MAX(event->start_ms - time_ms, time_ms + 1 - timeline_event_end_ms(event)));
}

static bool is_time(const struct profile *profile, size_t column)
{
	return !strcmp(profile_string(profile, profile->types[column].unit), UNIT_NANOSECONDS);
}

static bool is_running(const struct profile *profile, const struct timeline_event *event)
{
	return label_state(profile, profile_sample(profile, event->sample)->labels,
			   SAMPLE_RUNNING) == SAMPLE_RUNNING;
}

/* A sample of a clock stands for as long as it weighs. */
static bool tells_of(const struct profile *profile, const struct timeline_event *event,
		     int64_t time_ms)
{
	int64_t distance = distance_ms(event, time_ms);

	return !distance || (is_time(profile, event->column) &&
			     distance <= event->weight / (int64_t)NS_PER_MILLISECOND &&
			     is_running(profile, event));
}

static uint32_t number_thread(struct interner *threads, const struct profile *profile,
			      const struct timeline_event *event)
{
	label_set_id labels = profile_sample(profile, event->sample)->labels;
	const struct label *tid = profile_find_label(profile, labels, LABEL_TID);
	int64_t key[] = { tid ? tid->number : -(int64_t)labels, event->column };

	return interner_add(threads, key, sizeof(key));
}

struct profile *time_slice_at(const struct profile *profile, int64_t time_ms)
{
	AUTO_FREE uint32_t *rows = xcalloc(profile->samples.count + 1, sizeof(*rows));
	struct slicing slicing = { profile, create_with_same_ids(profile),
				   profile_find_type(profile, SAMPLE_TYPE_SAMPLES), rows };
	CLEANUP(interner_deinit) struct interner threads = {};
	AUTO_ARRFREE struct timeline_event *nearest = NULL;

	set_recorded(slicing.into, profile, &(struct interval){ time_ms, time_ms + 1 }, 1);
	array_for_each(event, profile->timeline.events) {
		if (!event->weight || !tells_of(profile, event, time_ms))
			continue;

		uint32_t thread = number_thread(&threads, profile, event);

		if (thread == arrlenu(nearest))
			arrput(nearest, *event);
		else if (distance_ms(event, time_ms) < distance_ms(&nearest[thread], time_ms))
			nearest[thread] = *event;
	}
	array_for_each(event, nearest) {
		if (is_time(profile, event->column))
			event->weight = NS_PER_MILLISECOND;
		add_part(&slicing, (struct timeline_event){ time_ms, event->weight, 1,
							    event->sample, 1, event->column });
	}
	scale_counts(slicing.into, profile);
	return slicing.into;
}
