#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/cursor.h"
#include "format/limits.h"
#include "format/pprof_times.h"

#define DAMAGED "they are damaged"
/* In the year 2255. Later times would overflow as nanoseconds. */
#define LATEST_MS 9000000000000LL
#define LATEST_US (LATEST_MS * 1000)

/* The events of one sample in one column, which share out @weight. */
struct series {
	uint32_t sample, column;
	bool is_waits;
	int64_t weight, weight_given;
	double shares, shares_given;
};

struct times_reader {
	struct profile *profile;
	struct pprof_tables tables;
	struct cursor parts[TIMES_PARTS];
	const char *failure;
	int count_column;
	int64_t unit_ms, last_new_sample, track_start_ms;
	/* Of the track being read: its series, and each event's place among them and its share. */
	struct series *series;
	uint32_t *places;
	double *shares;
};

/* Yields @least after a failure, so that what is computed from it stays in range. */
static int64_t check(struct times_reader *reader, int64_t value, int64_t least, int64_t most)
{
	if (!reader->failure && (value < least || value > most))
		reader->failure = DAMAGED;
	return reader->failure ? least : value;
}

static uint64_t take_bits(struct times_reader *reader, enum times_part part)
{
	uint64_t bits = cursor_read_uleb128(&reader->parts[part]);

	check(reader, reader->parts[part].failed, false, false);
	return bits;
}

static int64_t take(struct times_reader *reader, enum times_part part, int64_t least, int64_t most)
{
	return check(reader, (int64_t)take_bits(reader, part), least, most);
}

static int64_t take_signed(struct times_reader *reader, enum times_part part, int64_t most)
{
	uint64_t bits = take_bits(reader, part);

	return check(reader, (int64_t)(bits >> 1 ^ -(bits & 1)), -most, most);
}

static int64_t take_time_after(struct times_reader *reader, enum times_part part, int64_t time_ms)
{
	int64_t units = take_signed(reader, part, LATEST_MS / reader->unit_ms);

	return check(reader, time_ms + units * reader->unit_ms, 0, LATEST_MS);
}

static bool has_more(const struct times_reader *reader, enum times_part part)
{
	return !reader->failure && reader->parts[part].left;
}

static void split_parts(struct times_reader *reader, struct cursor all)
{
	for (size_t part = 0; part < TIMES_PARTS; part++) {
		uint64_t size = cursor_read_uleb128(&all);

		reader->parts[part] = (struct cursor){ all.next, size };
		all = cursor_at(all, size);
		if (all.failed) {
			reader->parts[part] = CURSOR_FAILED;
			reader->failure = DAMAGED;
		}
	}
}

static void read_header(struct times_reader *reader)
{
	struct timeline *timeline = &reader->profile->timeline;
	struct interval interval = {};

	if (take_bits(reader, TIMES_HEADER) != arrlenu(reader->tables.rows) && !reader->failure)
		reader->failure = "another program has changed the samples";
	timeline->halvings = take(reader, TIMES_HEADER, 0, TIMELINE_MOST_HALVINGS);
	reader->unit_ms = take(reader, TIMES_HEADER, 1, timeline_resolution_ms(reader->profile));
	while (has_more(reader, TIMES_HEADER)) {
		interval.start_ms = interval.end_ms +
				    take(reader, TIMES_HEADER, 0, LATEST_MS - interval.end_ms);
		interval.end_ms = interval.start_ms +
				  take(reader, TIMES_HEADER, 1, LATEST_MS - interval.start_ms);
		timeline_add_recorded(reader->profile, interval);
		if (arrlenu(timeline->recorded) > MAX_RECORDED_INTERVALS)
			reader->failure = "they have more gaps than the limit";
	}
}

/* What of the file's sample has not been given to events yet. */
static int64_t *value_left(struct times_reader *reader, uint32_t sample, size_t column)
{
	return &reader->tables.values[sample * profile_type_count(reader->profile) + column];
}

static void read_series(struct times_reader *reader)
{
	int64_t step = take_signed(reader, TIMES_SERIES, UINT32_MAX);
	int64_t flags =
		take(reader, TIMES_SERIES, 0, (int64_t)profile_type_count(reader->profile) * 4 - 1);
	struct series series = { .column = flags >> 2, .is_waits = flags & 1 };

	series.sample = reader->last_new_sample =
		check(reader, reader->last_new_sample + step, 0, arrlen(reader->tables.rows) - 1);
	check(reader, (int)series.column == reader->count_column, false, false);
	if (reader->failure)
		return;

	int64_t *left = value_left(reader, series.sample, series.column);
	int64_t whole = check(reader, *left, 0, INT64_MAX);

	*left = flags & 2 ? take(reader, TIMES_SERIES, 0, whole) : 0;
	series.weight = whole - *left;
	arrput(reader->series, series);
}

/* Returns its end. Its weight follows when its whole series is known. */
static int64_t read_event(struct times_reader *reader, int64_t last_end_ms)
{
	int64_t reference = take(reader, TIMES_REFERENCES, 0, arrlen(reader->series));

	if (!reference)
		read_series(reader);
	if (reader->failure)
		return 0;

	uint32_t place = (reference ?: arrlen(reader->series)) - 1;
	struct series *series = &reader->series[place];
	struct timeline_event event = { .sample = reader->tables.rows[series->sample],
					.column = series->column };

	event.start_ms = take_time_after(reader, TIMES_GAPS, last_end_ms);
	event.length_ms =
		take(reader, TIMES_LENGTHS, 1, UINT32_MAX / reader->unit_ms) * reader->unit_ms;
	event.count = take(reader, TIMES_COUNTS, !series->is_waits, UINT32_MAX);
	if (reader->count_column >= 0) {
		int64_t *left = value_left(reader, series->sample, reader->count_column);

		*left -= check(reader, event.count, 0, *left);
	}

	int64_t scale = take_signed(reader, TIMES_SCALES, MAX_SCALE);
	double share = series->is_waits ? event.length_ms : event.count;

	if (scale)
		share *= exp2((double)scale / SCALE_STEPS_PER_DOUBLING);
	series->shares += share;
	arrput(reader->places, place);
	arrput(reader->shares, share);
	arrput(reader->profile->timeline.events, event);
	return timeline_event_end_ms(&event);
}

/* Rounding the running sum makes the parts add up. */
static int64_t next_weight(struct series *series, double share)
{
	int64_t before = series->weight_given;

	series->shares_given += share;

	long double sum = (long double)series->weight * series->shares_given / series->shares + 0.5;

	series->weight_given =
		series->shares_given < series->shares && sum < (long double)series->weight ?
			(int64_t)sum :
			series->weight;
	return series->weight_given - before;
}

static void read_track(struct times_reader *reader)
{
	struct timeline *timeline = &reader->profile->timeline;
	size_t first = arrlenu(timeline->events);
	size_t count = take(reader, TIMES_TRACKS, 1, UINT32_MAX);
	int64_t end_ms = take_time_after(reader, TIMES_TRACKS, reader->track_start_ms);

	check(reader, timeline_exists(reader->profile), true, true);
	if (first + count > MAX_TIMED_EVENTS + arrlenu(reader->tables.rows))
		reader->failure = "there are more of them than the limit";
	reader->track_start_ms = end_ms;
	arrclear(reader->series);
	arrclear(reader->places);
	arrclear(reader->shares);
	for (size_t i = 0; i < count && !reader->failure; i++)
		end_ms = read_event(reader, end_ms);
	for (size_t i = 0; i < count && !reader->failure; i++)
		timeline->events[first + i].weight =
			next_weight(&reader->series[reader->places[i]], reader->shares[i]);
}

static string_id take_string(struct times_reader *reader)
{
	int64_t index = take(reader, TIMES_PROCESSES, 0, arrlen(reader->tables.strings) - 1);

	return reader->failure ? 0 : reader->tables.strings[index];
}

static void read_processes(struct times_reader *reader)
{
	int64_t pid = 0, start_us = 0;

	while (has_more(reader, TIMES_PROCESSES)) {
		struct profile_process process = {};

		pid += take_signed(reader, TIMES_PROCESSES, UINT32_MAX);
		process.pid = check(reader, pid, 0, UINT32_MAX);
		process.parent_pid = take(reader, TIMES_PROCESSES, 0, UINT32_MAX);
		start_us += take_signed(reader, TIMES_PROCESSES, LATEST_US);
		start_us = check(reader, start_us, 0, LATEST_US);
		process.start_ns = start_us * (int64_t)NS_PER_MICROSECOND;

		int64_t life_us = take(reader, TIMES_PROCESSES, 0, LATEST_US - start_us);

		process.end_ns =
			life_us ? (start_us + life_us - 1) * (int64_t)NS_PER_MICROSECOND : 0;
		process.command = take_string(reader);
		process.command_line = take_string(reader);
		processes_add(reader->profile, process);
		if (arrlenu(reader->profile->processes.list) > MAX_PROCESSES)
			reader->failure = "they have more processes than the limit";
	}
}

const char *pprof_times_decode(struct profile *profile, const uint8_t *bytes, size_t size,
			       struct pprof_tables tables)
{
	struct times_reader reader = { profile, tables,
				       .count_column =
					       profile_find_type(profile, SAMPLE_TYPE_SAMPLES) };

	split_parts(&reader, (struct cursor){ bytes, size });
	read_header(&reader);
	while (has_more(&reader, TIMES_TRACKS))
		read_track(&reader);
	read_processes(&reader);
	arrfree(reader.series);
	arrfree(reader.places);
	arrfree(reader.shares);
	if (reader.failure) {
		timeline_deinit(&profile->timeline);
		processes_deinit(&profile->processes);
		profile->timeline = (struct timeline){};
		profile->processes = (struct processes){};
	}
	return reader.failure;
}
