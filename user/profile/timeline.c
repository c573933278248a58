#include "profile/timeline.h"

#include "base/containers.h"
#include "profile/profile.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void timeline_deinit(struct timeline *timeline)
{
	arrfree(timeline->events);
	arrfree(timeline->recorded);
	arrfree(timeline->latest);
}

void timeline_add_recorded(struct profile *profile, struct interval interval)
{
	struct interval **recorded = &profile->timeline.recorded;
	size_t end = arrlenu(*recorded);

	interval.end_ms = MAX(interval.end_ms, interval.start_ms + 1);
	while (end && (*recorded)[end - 1].start_ms > interval.end_ms)
		end--;

	size_t first = end;

	for (; first && (*recorded)[first - 1].end_ms >= interval.start_ms; first--) {
		interval.start_ms = MIN(interval.start_ms, (*recorded)[first - 1].start_ms);
		interval.end_ms = MAX(interval.end_ms, (*recorded)[first - 1].end_ms);
	}

	size_t later = arrlenu(*recorded) - end;

	arrsetcap(*recorded, first + 1 + later);
	memmove(*recorded + first + 1, *recorded + end, later * sizeof(interval));
	arrsetlen(*recorded, first + 1 + later);
	(*recorded)[first] = interval;
}

static void round_to_ticks(struct timeline_event *event, unsigned int halvings)
{
	int64_t tick = 1LL << halvings;
	int64_t end = timeline_event_end_ms(event) & -tick;

	event->start_ms &= -tick;
	event->length_ms = MIN(MAX(end - event->start_ms, tick), UINT32_MAX & -tick);
}

static int compare_events(const void *left, const void *right)
{
	const struct timeline_event *a = left, *b = right;

	return COMPARE(a->start_ms, b->start_ms)     ?:
		       COMPARE(a->sample, b->sample) ?:
		       COMPARE(a->column, b->column) ?:
						       COMPARE(a->length_ms, b->length_ms);
}

/* A row's events mostly come in order of time, so one of the same tick is the latest. */
static bool join_to_latest(struct profile *profile, const struct timeline_event *event,
			   size_t count)
{
	struct timeline *timeline = &profile->timeline;
	size_t cell = event->sample * profile_type_count(profile) + event->column;

	while (arrlenu(timeline->latest) <= cell)
		arrput(timeline->latest, 0);
	if (timeline->latest[cell] < count) {
		struct timeline_event *latest = &timeline->events[timeline->latest[cell]];
		int64_t weight;

		if (!compare_events(latest, event) && event->count <= UINT32_MAX - latest->count &&
		    !__builtin_add_overflow(latest->weight, event->weight, &weight)) {
			latest->weight = weight;
			latest->count += event->count;
			return true;
		}
	}
	timeline->latest[cell] = count;
	return false;
}

static void halve_resolution(struct profile *profile)
{
	struct timeline *timeline = &profile->timeline;
	size_t kept = 0;

	timeline->halvings++;
	array_for_each(event, timeline->events) {
		round_to_ticks(event, timeline->halvings);
		if (!join_to_latest(profile, event, kept))
			timeline->events[kept++] = *event;
	}
	arrsetlen(timeline->events, kept);
}

void timeline_add(struct profile *profile, struct timeline_event event)
{
	struct timeline *timeline = &profile->timeline;
	size_t limit = profile->samples.count + (timeline->budget ?: TIMELINE_BUDGET);

	if (!event.weight && !event.count)
		return;
	while (arrlenu(timeline->events) >= limit && timeline->halvings < TIMELINE_MOST_HALVINGS)
		halve_resolution(profile);
	round_to_ticks(&event, timeline->halvings);
	if (!timeline->halvings || !join_to_latest(profile, &event, arrlenu(timeline->events)))
		arrput(timeline->events, event);
}

/* Each is added at the end, which is cheap. */
static void merge_recorded(struct profile *into, const struct interval *theirs)
{
	struct interval **ours = &into->timeline.recorded;
	AUTO_ARRFREE struct interval *later = NULL;

	while (arrlen(theirs) && arrlen(*ours) && arrlast(*ours).start_ms > theirs->start_ms)
		arrput(later, arrpop(*ours));
	array_for_each(interval, theirs) {
		while (arrlen(later) && arrlast(later).start_ms < interval->start_ms)
			timeline_add_recorded(into, arrpop(later));
		timeline_add_recorded(into, *interval);
	}
	while (arrlen(later))
		timeline_add_recorded(into, arrpop(later));
}

void timeline_copy(struct profile *into, const struct profile *from, const uint32_t *rows,
		   const size_t *columns)
{
	into->timeline.halvings = MAX(into->timeline.halvings, from->timeline.halvings);
	into->timeline.origin_ms = into->timeline.origin_ms ?: from->timeline.origin_ms;
	merge_recorded(into, from->timeline.recorded);
	array_for_each(event, from->timeline.events) {
		struct timeline_event copy = *event;

		copy.sample = rows ? rows[event->sample] : TIMELINE_NO_ROW;
		copy.column = columns ? columns[event->column] : event->column;
		if (copy.sample != TIMELINE_NO_ROW)
			timeline_add(into, copy);
	}
}

bool timeline_exists(const struct profile *profile)
{
	return arrlenu(profile->timeline.recorded);
}

struct interval timeline_extent(const struct profile *profile)
{
	const struct interval *recorded = profile->timeline.recorded;

	if (!arrlenu(recorded))
		return (struct interval){};
	return (struct interval){ recorded->start_ms, arrlast(recorded).end_ms };
}

int64_t timeline_origin_ms(const struct profile *profile)
{
	return profile->timeline.origin_ms ?: timeline_extent(profile).start_ms;
}

uint32_t timeline_resolution_ms(const struct profile *profile)
{
	return 1U << profile->timeline.halvings;
}

struct timeline_event *timeline_sorted_events(const struct profile *profile)
{
	size_t count = arrlenu(profile->timeline.events);
	struct timeline_event *sorted = NULL;

	if (!count)
		return NULL;
	memcpy(arraddnptr(sorted, count), profile->timeline.events, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_events);
	return sorted;
}

/* Both ends are rounded from the event's start, so that neighbours agree on what lies between. */
static int64_t share(int64_t amount, int64_t from_ms, int64_t to_ms, int64_t length_ms)
{
	return (__int128)amount * to_ms / length_ms - (__int128)amount * from_ms / length_ms;
}

struct timeline_event timeline_event_part(const struct timeline_event *event,
					  struct interval interval)
{
	struct timeline_event part = { .sample = event->sample, .column = event->column };
	int64_t start = MAX(event->start_ms, interval.start_ms);
	int64_t end = MIN(timeline_event_end_ms(event), interval.end_ms);

	if (start >= end)
		return part;
	if (end - start == event->length_ms)
		return *event;
	part.start_ms = start;
	part.length_ms = end - start;
	start -= event->start_ms;
	end -= event->start_ms;
	part.weight = share(event->weight, start, end, event->length_ms);
	part.count = share(event->count, start, end, event->length_ms);
	return part;
}

int64_t *timeline_timed_values(const struct profile *profile)
{
	size_t width = profile_type_count(profile);
	int counts = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);
	int64_t *values = xcalloc(profile->samples.count * width + 1, sizeof(*values));

	array_for_each(event, profile->timeline.events) {
		values[event->sample * width + event->column] += event->weight;
		if (counts >= 0)
			values[event->sample * width + counts] += event->count;
	}
	return values;
}

int64_t timeline_untimed_weight(const struct profile *profile, size_t column)
{
	bool is_count = (int)column == profile_find_type(profile, SAMPLE_TYPE_SAMPLES);
	int64_t untimed = 0;

	for (uint32_t sample = 0; sample < profile->samples.count; sample++)
		untimed += profile_sample_values(profile, sample)[column];
	array_for_each(event, profile->timeline.events)
		untimed -= is_count ? event->count : event->column == column ? event->weight : 0;
	return untimed;
}

struct interval intervals_extent(const struct interval *intervals)
{
	struct interval extent = *intervals;

	array_for_each(interval, intervals) {
		extent.start_ms = MIN(extent.start_ms, interval->start_ms);
		extent.end_ms = MAX(extent.end_ms, interval->end_ms);
	}
	return extent;
}

size_t intervals_first_ending_after(const struct interval *intervals, size_t count, int64_t time_ms)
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
