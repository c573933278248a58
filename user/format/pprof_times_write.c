#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "format/pprof_times.h"
#include "format/pprof_wire.h"

/* The events of one row in one column. */
struct series {
	double weight, counts, lengths_ms;
	/* Its weight goes by its events' lengths, not by their counts. */
	bool is_waits;
	/* Its place in its track, from 1. It is 0 until the series is written. */
	uint32_t reference;
};

struct times_writer {
	const struct profile *profile;
	uint8_t *parts[TIMES_PARTS];
	/* By row and column, a place in @series plus one. */
	uint32_t *series_places;
	struct series *series;
	/* By label set. */
	uint32_t *tracks;
	/* All starts and lengths are multiples of it. */
	int64_t unit_ms;
	uint32_t last_new_row;
	int64_t last_track_start_ms;
};

static void put(struct times_writer *writer, enum times_part part, uint64_t value)
{
	pprof_append_varint(&writer->parts[part], value);
}

static void put_signed(struct times_writer *writer, enum times_part part, int64_t value)
{
	put(writer, part, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static struct series *series_of(struct times_writer *writer, const struct timeline_event *event)
{
	size_t width = profile_type_count(writer->profile);
	uint32_t *place = &writer->series_places[event->sample * width + event->column];

	if (!*place) {
		arrput(writer->series, (struct series){});
		*place = arrlenu(writer->series);
	}
	return &writer->series[*place - 1];
}

static void survey_events(struct times_writer *writer)
{
	uint32_t tick_ms = timeline_resolution_ms(writer->profile);
	int64_t bits = tick_ms;

	array_for_each(event, writer->profile->timeline.events) {
		struct series *series = series_of(writer, event);

		series->weight += (double)event->weight;
		series->counts += event->count;
		series->lengths_ms += event->length_ms;
		series->is_waits |= !event->count || event->length_ms > tick_ms;
		bits |= event->start_ms | event->length_ms;
	}
	writer->unit_ms = bits & -bits;
}

/* A thread does one thing at a time, so its events follow each other closely. */
static uint32_t number_tracks(struct times_writer *writer)
{
	const struct profile *profile = writer->profile;
	CLEANUP(interner_deinit) struct interner threads = {};

	for (label_set_id set = 0; set < profile->label_sets.count; set++) {
		const struct label *tid = profile_find_label(profile, set, LABEL_TID);

		writer->tracks[set] = interner_add(&threads, &(int64_t){ tid ? tid->number : 0 },
						   sizeof(int64_t));
	}
	return threads.count;
}

static uint32_t track_of(const struct times_writer *writer, uint32_t index)
{
	const struct profile *profile = writer->profile;

	return writer
		->tracks[profile_sample(profile, profile->timeline.events[index].sample)->labels];
}

static int compare_starts(const void *left, const void *right, void *events)
{
	const struct timeline_event *all = events;
	int64_t a = all[*(const uint32_t *)left].start_ms,
		b = all[*(const uint32_t *)right].start_ms;

	return (a > b) - (a < b);
}

/* How far its weight is from what its count or its length suggests. */
static int64_t scale_of(const struct timeline_event *event, const struct series *series)
{
	double rate = series->weight / (series->is_waits ? series->lengths_ms : series->counts);
	double expected = rate * (series->is_waits ? event->length_ms : event->count);

	/* A wait's length was rounded, and the difference would take more room than all else. */
	if (!(rate > 0) || (series->is_waits && fabs((double)event->weight - expected) <=
							MIN(rate, NS_PER_MILLISECOND)))
		return 0;
	/* The usual sample, which needs no logarithm. */
	if (fabs((double)event->weight - expected) < expected / (4 * SCALE_STEPS_PER_DOUBLING))
		return 0;
	if (event->weight <= 0)
		return -MAX_SCALE;
	return MAX(-MAX_SCALE,
		   lround(SCALE_STEPS_PER_DOUBLING * log2((double)event->weight / expected)));
}

static void write_series(struct times_writer *writer, const struct timeline_event *event,
			 const struct series *series, const int64_t *timed)
{
	const struct profile *profile = writer->profile;
	size_t cell = event->sample * profile_type_count(profile) + event->column;

	put_signed(writer, TIMES_SERIES, (int64_t)event->sample - writer->last_new_row);
	writer->last_new_row = event->sample;

	int64_t untimed = MAX(profile->values[cell] - timed[cell], 0);

	put(writer, TIMES_SERIES, event->column << 2 | !!untimed << 1 | series->is_waits);
	if (untimed)
		put(writer, TIMES_SERIES, untimed);
}

static void write_track(struct times_writer *writer, uint32_t *indexes, const int64_t *timed)
{
	struct timeline_event *events = writer->profile->timeline.events;
	uint32_t references = 0;

	qsort_r(indexes, arrlenu(indexes), sizeof(*indexes), compare_starts, events);

	int64_t end_ms = events[*indexes].start_ms;

	put(writer, TIMES_TRACKS, arrlenu(indexes));
	put_signed(writer, TIMES_TRACKS, (end_ms - writer->last_track_start_ms) / writer->unit_ms);
	writer->last_track_start_ms = end_ms;
	array_for_each(index, indexes) {
		const struct timeline_event *event = &events[*index];
		struct series *series = series_of(writer, event);

		put(writer, TIMES_REFERENCES, series->reference);
		if (!series->reference) {
			series->reference = ++references;
			write_series(writer, event, series, timed);
		}
		put_signed(writer, TIMES_GAPS, (event->start_ms - end_ms) / writer->unit_ms);
		put(writer, TIMES_LENGTHS, event->length_ms / writer->unit_ms);
		put(writer, TIMES_COUNTS, event->count);
		put_signed(writer, TIMES_SCALES, scale_of(event, series));
		end_ms = timeline_event_end_ms(event);
	}
}

static void write_tracks(struct times_writer *writer)
{
	AUTO_FREE int64_t *timed = timeline_timed_values(writer->profile);
	uint32_t count = number_tracks(writer);
	AUTO_FREE uint32_t **members = xcalloc(count, sizeof(*members));

	for (uint32_t index = 0; index < arrlenu(writer->profile->timeline.events); index++) {
		uint32_t **track = &members[track_of(writer, index)];

		arrput(*track, index);
	}
	for (uint32_t track = 0; track < count; track++) {
		if (members[track])
			write_track(writer, members[track], timed);
		arrfree(members[track]);
	}
}

static void write_header(struct times_writer *writer)
{
	const struct timeline *timeline = &writer->profile->timeline;
	int64_t end_ms = 0;

	put(writer, TIMES_HEADER, writer->profile->samples.count);
	put(writer, TIMES_HEADER, timeline->halvings);
	put(writer, TIMES_HEADER, writer->unit_ms);
	array_for_each(interval, timeline->recorded) {
		put(writer, TIMES_HEADER, interval->start_ms - end_ms);
		put(writer, TIMES_HEADER, interval->end_ms - interval->start_ms);
		end_ms = interval->end_ms;
	}
}

static void write_processes(struct times_writer *writer,
			    uint32_t (*string_index)(void *, string_id), void *context)
{
	int64_t last_pid = 0, last_start_us = 0;

	array_for_each(process, writer->profile->processes.list) {
		int64_t start_us = process->start_ns / (int64_t)NS_PER_MICROSECOND;
		int64_t end_us = process->end_ns / (int64_t)NS_PER_MICROSECOND;

		put_signed(writer, TIMES_PROCESSES, process->pid - last_pid);
		put(writer, TIMES_PROCESSES, process->parent_pid);
		put_signed(writer, TIMES_PROCESSES, start_us - last_start_us);
		put(writer, TIMES_PROCESSES, end_us ? MAX(end_us - start_us, 0) + 1 : 0);
		put(writer, TIMES_PROCESSES, string_index(context, process->command));
		put(writer, TIMES_PROCESSES, string_index(context, process->command_line));
		last_pid = process->pid;
		last_start_us = start_us;
	}
}

uint8_t *pprof_times_encode(const struct profile *profile,
			    uint32_t (*string_index)(void *context, string_id id), void *context)
{
	if (!timeline_exists(profile) && !arrlen(profile->processes.list))
		return NULL;

	AUTO_FREE uint32_t *series_places = xcalloc(arrlenu(profile->values) + 1, sizeof(uint32_t));
	AUTO_FREE uint32_t *tracks = xcalloc(profile->label_sets.count, sizeof(uint32_t));
	struct times_writer writer = { profile, .series_places = series_places, .tracks = tracks };
	uint8_t *bytes = NULL;

	/* Only what is used takes memory, whereas growing would leave copies behind. */
	arrsetcap(writer.series, MIN(arrlenu(profile->timeline.events), arrlenu(profile->values)));
	survey_events(&writer);
	write_header(&writer);
	if (timeline_exists(profile))
		write_tracks(&writer);
	write_processes(&writer, string_index, context);
	for (uint8_t **part = writer.parts; part < writer.parts + TIMES_PARTS; part++) {
		size_t size = arrlenu(*part);

		pprof_append_varint(&bytes, size);
		if (size)
			memcpy(arraddnptr(bytes, size), *part, size);
		arrfree(*part);
	}
	arrfree(writer.series);
	return bytes;
}
