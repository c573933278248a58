#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "format/firefox.h"
#include "format/firefox_tables.h"
#include "profile/facts.h"
#include "profile/labels.h"

#define SAMPLES_SCHEMA "\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2}"
#define MARKER_DISPLAY "\"display\":[\"marker-chart\",\"marker-table\"]"

struct thread_key {
	int64_t pid, tid;
	/* Tells apart the processes that had one pid. */
	const struct profile_process *process;
};

struct gecko_sample {
	double time_ms;
	uint32_t stack;
};

struct firefox_writer {
	const struct profile *profile;
	const char *const *names;
	FILE *out;
	int64_t origin_ms;
	/* The time that a sample stands for, and how many of them make one that is written. */
	double interval_ms, stride;
	/* Of struct thread_key. By its ids, stb_ds arrays of events in order of time. */
	struct interner threads;
	struct timeline_event **events;
};

static const struct label *label_of(const struct profile *profile, uint32_t row, const char *key)
{
	static const struct label none;

	return profile_find_label(profile, profile_sample(profile, row)->labels, key) ?: &none;
}

static const char *text_of(const struct profile *profile, uint32_t row, const char *key)
{
	return label_text(profile, profile_sample(profile, row)->labels, key);
}

static bool is_wait(const struct profile *profile, const struct timeline_event *event)
{
	return firefox_wait_category(profile, event->sample) != FIREFOX_OTHER;
}

static void add_to_thread(struct firefox_writer *writer, const struct timeline_event *event)
{
	const struct profile *profile = writer->profile;
	struct thread_key key = { label_of(profile, event->sample, LABEL_PID)->number,
				  label_of(profile, event->sample, LABEL_TID)->number };

	key.pid = key.pid ?: key.tid;
	key.tid = key.tid ?: key.pid;
	key.process = processes_find(profile, key.pid,
				     timeline_event_end_ms(event) * NS_PER_MILLISECOND - 1);

	uint32_t thread = interner_add(&writer->threads, &key, sizeof(key));

	if (thread == arrlenu(writer->events))
		arrput(writer->events, NULL);
	arrput(writer->events[thread], *event);
}

static void collect_events(struct firefox_writer *writer, size_t column)
{
	const struct profile *profile = writer->profile;
	AUTO_ARRFREE struct timeline_event *events = timeline_sorted_events(profile);
	bool is_count = (int)column == profile_find_type(profile, SAMPLE_TYPE_SAMPLES);
	double running_ns = 0, timed_samples = 0, samples = 0, waiting_ms = 0;

	array_for_each(event, events) {
		const char *unit = profile_string(profile, profile->types[event->column].unit);

		if (!is_count && event->column != column)
			continue;
		add_to_thread(writer, event);
		if (is_wait(profile, event)) {
			waiting_ms += (double)event->weight / NS_PER_MILLISECOND;
			continue;
		}
		samples += event->count;
		if (!strcmp(unit, UNIT_NANOSECONDS)) {
			running_ns += (double)event->weight;
			timed_samples += event->count;
		}
	}
	writer->interval_ms = running_ns > 0 && timed_samples > 0 ?
				      running_ns / timed_samples / NS_PER_MILLISECOND :
				      1;
	writer->stride = 1;
	while ((samples + waiting_ms / writer->interval_ms) / writer->stride > FIREFOX_MOST_SAMPLES)
		writer->stride *= 2;
}

static int compare_times(const void *left, const void *right)
{
	const struct gecko_sample *a = left, *b = right;

	return (a->time_ms > b->time_ms) - (a->time_ms < b->time_ms);
}

/* What is less than a sample is carried to the thread's next event, so that short waits add up. */
static struct gecko_sample *take_samples(const struct firefox_writer *writer,
					 const struct timeline_event *events,
					 struct firefox_tables *tables)
{
	struct gecko_sample *samples = NULL;
	double carried[2] = { 0.5, 0.5 };

	array_for_each(event, events) {
		bool waits = is_wait(writer->profile, event);
		double amount =
			waits ? (double)event->weight / NS_PER_MILLISECOND / writer->interval_ms :
				event->count;
		double due = carried[waits] + amount / writer->stride;
		size_t count = (size_t)fmax(due, 0);
		double start_ms = (double)(event->start_ms - writer->origin_ms);

		carried[waits] = due - (double)count;
		for (size_t i = 0; i < count; i++)
			arrput(samples,
			       ((struct gecko_sample){ start_ms + event->length_ms * (double)i /
									  (double)count,
						       firefox_add_stack(tables, event->sample) }));
	}
	if (samples)
		qsort(samples, arrlenu(samples), sizeof(*samples), compare_times);
	return samples;
}

static void write_samples(const struct firefox_writer *writer, const struct timeline_event *events,
			  struct firefox_tables *tables)
{
	AUTO_ARRFREE struct gecko_sample *samples = take_samples(writer, events, tables);

	fputs("\"samples\":{" SAMPLES_SCHEMA ",\"data\":[", writer->out);
	array_for_each(sample, samples)
		fprintf(writer->out, "%s[%u,%.15g,0]", sample == samples ? "" : ",", sample->stack,
			round(sample->time_ms * 1000) / 1000);
	fputs("]},\n", writer->out);
}

/* Leaves the marker's data open. */
static void begin_marker(const struct firefox_writer *writer, uint32_t name, struct interval when,
			 enum firefox_category category, const char *type)
{
	fprintf(writer->out, "[%u,%" PRId64 ",%" PRId64 ",1,%d,{\"type\":\"%s\"", name,
		when.start_ms - writer->origin_ms, when.end_ms - writer->origin_ms, category, type);
}

static void write_wait(const struct firefox_writer *writer, const struct timeline_event *event,
		       struct firefox_tables *tables)
{
	const struct profile *profile = writer->profile;
	enum firefox_category category = firefox_wait_category(profile, event->sample);
	const char *lock = text_of(profile, event->sample, LABEL_LOCK);
	const char *waker = text_of(profile, event->sample, LABEL_WAKER);
	int64_t waker_tid = label_of(profile, event->sample, LABEL_WAKER_TID)->number;

	begin_marker(writer, firefox_add_string(tables, firefox_category_name(category)),
		     (struct interval){ event->start_ms, timeline_event_end_ms(event) }, category,
		     "Wait");
	if (*lock)
		firefox_write_text(writer->out, ",\"lock\":", lock);
	if (*waker)
		firefox_write_text(writer->out, ",\"waker\":", waker);
	if (waker_tid)
		fprintf(writer->out, ",\"wakerThread\":\"%" PRId64 "\"", waker_tid);
	fprintf(writer->out,
		",\"stack\":{\"samples\":{\"schema\":{\"stack\":0,\"time\":1},"
		"\"data\":[[%u,%" PRId64 "]]}}}]",
		firefox_add_stack(tables, event->sample), event->start_ms - writer->origin_ms);
}

/* As much of it as was recorded. */
static struct interval lifetime(const struct profile *profile,
				const struct profile_process *process)
{
	struct interval life = ALL_TIME;

	if (process->start_ns)
		life.start_ms = process->start_ns / NS_PER_MILLISECOND;
	if (process->end_ns)
		life.end_ms = process->end_ns / NS_PER_MILLISECOND + 1;
	return interval_overlap(life, timeline_extent(profile));
}

static void write_markers(const struct firefox_writer *writer, const struct thread_key *key,
			  const struct timeline_event *events, struct firefox_tables *tables)
{
	const struct profile *profile = writer->profile;
	bool any = key->process && key->pid == key->tid;

	fputs("\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
	      "\"category\":4,\"data\":5},\"data\":[",
	      writer->out);
	if (any) {
		begin_marker(writer, firefox_add_string(tables, "Process"),
			     lifetime(profile, key->process), FIREFOX_OTHER, "Process");
		firefox_write_text(writer->out, ",\"command\":",
				   profile_string(profile, key->process->command_line ?:
								   key->process->command));
		fprintf(writer->out, ",\"parent\":\"%u\"}]", key->process->parent_pid);
	}
	array_for_each(event, events) {
		/* With a longer interval, there would be more markers than samples. */
		if (!is_wait(profile, event) ||
		    (writer->stride > 1 && event->length_ms < writer->stride * writer->interval_ms))
			continue;
		fputs(any ? "," : "", writer->out);
		write_wait(writer, event, tables);
		any = true;
	}
	fputs("]},\n", writer->out);
}

static void write_thread(const struct firefox_writer *writer, uint32_t thread)
{
	const struct profile *profile = writer->profile;
	const struct thread_key *key = interner_key(&writer->threads, thread);
	const struct timeline_event *events = writer->events[thread];
	const char *name = text_of(profile, arrlast(events).sample, LABEL_COMM);
	CLEANUP(firefox_tables_deinit) struct firefox_tables tables = { profile, writer->names };
	FILE *out = writer->out;

	firefox_write_text(
		out, thread ? ",\n{\"name\":" : "\n{\"name\":", *name ? name : FRAME_NAME_UNKNOWN);
	if (key->process && key->process->command)
		firefox_write_text(
			out, ",\"processName\":", profile_string(profile, key->process->command));
	fprintf(out,
		",\"processType\":\"default\",\"pid\":%u,\"tid\":%u,\"registerTime\":%" PRId64
		",\"unregisterTime\":null,\n",
		(uint32_t)key->pid, (uint32_t)key->tid, events->start_ms - writer->origin_ms);
	write_samples(writer, events, &tables);
	write_markers(writer, key, events, &tables);
	firefox_write_tables(&tables, out);
	fputc('}', out);
}

/* Perfetto knows the format by its first key. */
static void write_meta(const struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct interval extent = timeline_extent(profile);
	FILE *out = writer->out;

	fprintf(out,
		"{\"meta\":{\"version\":24,\"interval\":%.6g,\"startTime\":%" PRId64
		",\"profilingStartTime\":%" PRId64 ",\"profilingEndTime\":%" PRId64
		",\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,"
		"\"presymbolicated\":true",
		writer->interval_ms * writer->stride, writer->origin_ms,
		extent.start_ms - writer->origin_ms, extent.end_ms - writer->origin_ms);
	firefox_write_text(out,
			   ",\"product\":", profile_fact(profile, FACT_PROGRAM) ?: "stacktally");
	fputs(",\n", out);
	firefox_write_categories(out);
	fputs(",\n\"markerSchema\":[{\"name\":\"Wait\"," MARKER_DISPLAY ",\"data\":["
	      "{\"key\":\"lock\",\"label\":\"Lock\",\"format\":\"string\"},"
	      "{\"key\":\"waker\",\"label\":\"Woken by\",\"format\":\"string\"},"
	      "{\"key\":\"wakerThread\",\"label\":\"Waker's thread\",\"format\":\"string\"}]},"
	      "{\"name\":\"Process\"," MARKER_DISPLAY ",\"chartLabel\":\"{marker.data.command}\","
	      "\"tableLabel\":\"{marker.data.command}\",\"data\":["
	      "{\"key\":\"command\",\"label\":\"Command\",\"format\":\"string\"},"
	      "{\"key\":\"parent\",\"label\":\"Parent\",\"format\":\"string\"}]}]},\n",
	      out);
}

static void warn_of_untimed(const struct profile *profile, size_t column)
{
	double untimed = (double)timeline_untimed_weight(profile, column), all = 0;

	for (uint32_t row = 0; row < profile->samples.count; row++)
		all += (double)profile_sample_values(profile, row)[column];
	if (untimed > 0)
		log_warning("%.2f%% of '%s' has no time, and is left out", 100 * untimed / all,
			    profile_string(profile, profile->types[column].name));
}

void firefox_write(const struct profile *profile, size_t column, const char *const *names,
		   FILE *out)
{
	struct firefox_writer writer = { profile, names, out, timeline_origin_ms(profile) };

	collect_events(&writer, column);
	warn_of_untimed(profile, column);
	write_meta(&writer);
	fputs("\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[", out);
	for (size_t thread = 0; thread < arrlenu(writer.events); thread++) {
		write_thread(&writer, thread);
		arrfree(writer.events[thread]);
	}
	fputs("]}\n", out);
	arrfree(writer.events);
	interner_deinit(&writer.threads);
}
