#include "graph/time_slice.h"

#include "base/clock.h"
#include "base/containers.h"
#include "profile/merge.h"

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

static size_t first_ending_after(const struct interval *intervals, size_t count, int64_t time_ms)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (intervals[middle].end_ms > time_ms)
			count = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void set_recorded(struct profile *into, const struct profile *from,
			 const struct interval *intervals, size_t count)
{
	into->duration_ns = 0;
	array_for_each(recorded, from->timeline.recorded) {
		for (size_t i = first_ending_after(intervals, count, recorded->start_ms);
		     i < count && intervals[i].start_ms < recorded->end_ms; i++) {
			struct interval common = interval_overlap(*recorded, intervals[i]);

			if (common.start_ms >= common.end_ms)
				continue;
			timeline_add_recorded(into, common);
			into->duration_ns += (common.end_ms - common.start_ms) * NS_PER_MILLISECOND;
		}
	}
	if (from->start_ns && timeline_exists(into))
		into->start_ns = timeline_extent(into).start_ms * NS_PER_MILLISECOND;
}

struct profile *time_slice(const struct profile *profile, const struct interval *intervals,
			   size_t count)
{
	AUTO_FREE uint32_t *rows = xcalloc(profile->samples.count + 1, sizeof(*rows));
	struct slicing slicing = { profile, create_with_same_ids(profile),
				   profile_find_type(profile, SAMPLE_TYPE_SAMPLES), rows };

	set_recorded(slicing.into, profile, intervals, count);
	array_for_each(event, profile->timeline.events) {
		for (size_t i = first_ending_after(intervals, count, event->start_ms);
		     i < count && intervals[i].start_ms < timeline_event_end_ms(event); i++)
			add_part(&slicing, timeline_event_part(event, intervals[i]));
	}
	return slicing.into;
}
