#include "view/info.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/advice.h"
#include "view/json_value.h"
#include "view/memory_notes.h"
#include "view/wording.h"

/* The closing lines leave rarer causes to `info`, except those of lost samples. */
#define CLOSING_LEAST_PERCENT 0.5

static const char *share_basis(const struct quality *quality, enum finding_kind kind)
{
	return quality->weighs_time && kind != FINDING_LOST ? " of the time" : "";
}

static char *describe_finding(const struct profile *profile, const struct diagnosis *diagnosis,
			      const struct finding *finding)
{
	AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

	return xasprintf("%" PRIu64 " %s (%.1f%%%s): %s", finding->size.samples,
			 finding_kind_name(finding->kind), finding->percent,
			 share_basis(&diagnosis->quality, finding->kind), advice);
}

/* NULL where --min-block left nothing out. */
static char *describe_short_waits(const struct profile *profile)
{
	uint64_t waits = profile_count(profile, COUNT_SHORT_WAITS);

	if (!waits)
		return NULL;
	return xasprintf("%" PRIu64 " waits under --min-block, %.3f s in all", waits,
			 (double)profile_count(profile, COUNT_SHORT_WAIT_NS) / NS_PER_SECOND);
}

static double thinned_percent(const struct quality *quality)
{
	return 100.0 * quality->thinned / MAX(quality->recorded.samples, 1);
}

/* NULL where every sample was walked. */
static char *describe_thinning(const struct quality *quality)
{
	if (!quality->thinned)
		return NULL;
	return xasprintf(
		"walked %" PRIu64 " of %" PRIu64
		" samples to keep within --max-overhead, and scaled them to each thread's "
		"total. %.1f%%%s had no stack to go to, and is under " FRAME_NAME_THINNED ".",
		quality->recorded.samples - MIN(quality->thinned, quality->recorded.samples),
		quality->recorded.samples, quality_percent(quality, quality->unwalked),
		share_basis(quality, FINDING_TRUNCATED));
}

/* NULL where the profile has one event. */
static char *list_events_with_gaps(const struct profile *profile)
{
	char *list = NULL;

	for (size_t column = 0; column < profile_type_count(profile); column++) {
		AUTO_FREE char *count = count_gap_name(profile, column);

		if (!profile_count(profile, count))
			continue;
		text_append(&list, "%s%s", list ? " and " : "",
			    profile_string(profile, profile->types[column].name));
	}
	return list;
}

/* NULL where the events were on throughout. */
static char *describe_gaps(const struct profile *profile)
{
	uint64_t gap_ns = profile_count(profile, COUNT_GAP_NS);

	if (!gap_ns)
		return NULL;

	AUTO_FREE char *events = list_events_with_gaps(profile);
	const char *names = events ?: profile_fact(profile, FACT_EVENT) ?: "";
	/* -c spares no trap. */
	bool has_traps = strstr(names, "uprobe:") || strstr(names, "usdt:");
	const char *advice = has_traps ? "Probe a rarer place, or raise" : "Use -c, or raise";

	if (memory_find_column(profile, SAMPLE_TYPE_HELD) >= 0)
		advice = "The pages that came meanwhile are missing. Raise";

	return xasprintf("%s came too often to count, and was off for %.2f s of %.2f s. "
			 "%s --max-overhead.",
			 events ?: "the event", (double)gap_ns / NS_PER_SECOND,
			 (double)profile->duration_ns / NS_PER_SECOND, advice);
}

static char *describe_lost_times(const struct profile *profile)
{
	uint64_t lost = profile_count(profile, COUNT_LOST_TIMES);

	return lost ? xasprintf(
			      "%" PRIu64
			      " samples are counted but have no time: the kernel's log filled up between two drains. Raise --map-entries",
			      lost) :
		      NULL;
}

void info_log_closing_lines(const struct profile *profile, const char *path)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	const struct quality *quality = &diagnosis.quality;
	AUTO_FREE char *short_waits = describe_short_waits(profile);
	AUTO_FREE char *thinning = describe_thinning(quality), *gaps = describe_gaps(profile);
	AUTO_FREE char *lost_times = describe_lost_times(profile);
	AUTO_ARRFREE char **notes = NULL;
	AUTO_FREE char *thinned =
		thinning ? xasprintf(", %.1f%% thinned", thinned_percent(quality)) : xstrdup("");

	log_info("wrote %s: %" PRIu64 " samples in %.2f s; %" PRIu64
		 " lost, %.1f%%%s truncated, %.1f%% unnamed%s",
		 path, quality->recorded.samples, (double)profile->duration_ns / NS_PER_SECOND,
		 quality->lost, quality_percent(quality, quality->truncated),
		 share_basis(quality, FINDING_TRUNCATED),
		 quality_percent(quality, quality->unnamed), thinned);
	if (thinning)
		log_info("%s", thinning);
	if (gaps)
		log_warning("%s", gaps);
	if (lost_times)
		log_warning("%s", lost_times);
	memory_notes_add_endings(profile, &notes);
	memory_notes_add_losses(profile, false, &notes);
	array_for_each(note, notes) {
		log_warning("%s", *note);
		free(*note);
	}
	if (short_waits)
		log_info("left out %s", short_waits);
	else if (!quality->recorded.samples && !quality->lost)
		log_info("nothing in scope was seen %s. Record for longer, or widen the scope.",
			 quality->weighs_time ? "waiting" : "running");
	array_for_each(finding, diagnosis.findings) {
		bool grave = finding->kind == FINDING_LOST ||
			     !strcmp(finding->cause, CAUSE_KERNEL_HIDDEN);
		AUTO_FREE char *line = describe_finding(profile, &diagnosis, finding);

		if (grave || finding->percent >= CLOSING_LEAST_PERCENT)
			log_message(grave ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s", line);
	}
}

PRINTF_LIKE(3) static void print_field(FILE *out, const char *title, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *value = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = text_printable(value);

	fprintf(out, "%-12s%s\n", title, printable);
}

static int64_t column_total(const struct profile *profile, size_t column)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < profile->samples.count; i++)
		total += profile_sample_values(profile, i)[column];
	return total;
}

static void print_facts(const struct profile *profile, FILE *out)
{
	static const char *const titled[][2] = {
		{ "Program", FACT_PROGRAM }, { "Host", FACT_HOST },
		{ "Kernel", FACT_KERNEL },   { "CPUs", FACT_CPUS },
		{ "Event", FACT_EVENT },     { "Call graph", FACT_CALL_GRAPH },
		{ "Format", FACT_FORMAT },
	};
	time_t start = profile->start_ns / (int64_t)NS_PER_SECOND;
	struct tm local;
	char date[64];

	for (size_t i = 0; i < ARRAY_SIZE(titled); i++) {
		if (profile_fact(profile, titled[i][1]))
			print_field(out, titled[i][0], "%s", profile_fact(profile, titled[i][1]));
	}
	if (start && localtime_r(&start, &local) &&
	    strftime(date, sizeof(date), "%F %T %z", &local))
		print_field(out, "Started", "%s", date);
	if (profile->duration_ns)
		print_field(out, "Duration", "%.3f s",
			    (double)profile->duration_ns / NS_PER_SECOND);
	if (profile_count(profile, COUNT_ESTIMATED))
		print_field(out, "",
			    "of a longer recording; losses and walks are its estimated share");
	if (profile->period)
		print_field(out, "Period", "%" PRId64 " %s", profile->period,
			    profile_string(profile, profile->period_type.unit));
}

static void print_findings(const struct profile *profile, const struct diagnosis *diagnosis,
			   FILE *out)
{
	const struct quality *quality = &diagnosis->quality;
	const char *const titles[] = { "Lost", "Truncated", "Unnamed" };
	const uint64_t totals[] = { quality->lost, quality->truncated.samples,
				    quality->unnamed.samples };
	const double percents[] = { quality_lost_percent(quality, quality->lost),
				    quality_percent(quality, quality->truncated),
				    quality_percent(quality, quality->unnamed) };

	for (enum finding_kind kind = 0; kind < ARRAY_SIZE(titles); kind++) {
		print_field(out, titles[kind], "%" PRIu64 " (%.2f%%%s)", totals[kind],
			    percents[kind], share_basis(quality, kind));
		array_for_each(finding, diagnosis->findings) {
			AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

			if (finding->kind == kind)
				print_field(out, "", "%" PRIu64 ": %s", finding->size.samples,
					    advice);
		}
	}
	array_for_each(finding, diagnosis->findings) {
		AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

		if (finding->kind == FINDING_INCOMPLETE)
			print_field(out, "Incomplete", "%" PRIu64 ": %s", finding->size.samples,
				    advice);
	}
}

static void print_overhead(const struct profile *profile, const struct quality *quality, FILE *out)
{
	AUTO_FREE char *thinning = describe_thinning(quality), *gaps = describe_gaps(profile);
	uint64_t overhead_ns = profile_count(profile, COUNT_OVERHEAD_NS);
	uint64_t own_samples = profile_count(profile, COUNT_OWN_SAMPLES);
	uint64_t missed_execs = profile_count(profile, COUNT_MISSED_EXECS);
	uint64_t missed_changes = profile_count(profile, COUNT_MISSED_PROCESS_CHANGES);
	uint64_t omitted = profile_count(profile, COUNT_OMITTED_PROCESSES);
	AUTO_FREE char *lost_times = describe_lost_times(profile);

	if (overhead_ns)
		print_field(out, "Overhead", "%.3f s in BPF programs",
			    (double)overhead_ns / NS_PER_SECOND);
	if (own_samples)
		print_field(out, "", "%" PRIu64 " samples stood for that time, and are left out",
			    own_samples);
	if (thinning)
		print_field(out, "Thinned", "%.2f%%: %s", thinned_percent(quality), thinning);
	if (gaps)
		print_field(out, "Gaps", "%s", gaps);
	if (missed_execs)
		print_field(out, "Missed", "%" PRIu64 " execs, which the kernel did not show",
			    missed_execs);
	if (missed_changes)
		print_field(out, "Missed",
			    "%" PRIu64 " starts, execs or ends of processes, which came too fast",
			    missed_changes);
	if (omitted)
		print_field(out, "Omitted",
			    "%" PRIu64
			    " unsampled processes or command lines, past the profile's limits",
			    omitted);
	if (lost_times)
		print_field(out, "Lost times", "%s", lost_times);
}

static void print_memory_losses(const struct profile *profile, FILE *out)
{
	AUTO_ARRFREE char **notes = NULL;

	memory_notes_add_losses(profile, true, &notes);
	array_for_each(note, notes) {
		print_field(out, note == notes ? "Memory" : "", "%s", *note);
		free(*note);
	}
}

static char *describe_total(const struct profile *profile, size_t column)
{
	if (memory_is_column(profile, column))
		return wording_size(column_total(profile, column));
	return xasprintf("%" PRId64 " %s", column_total(profile, column),
			 profile_string(profile, profile->types[column].unit));
}

void info_print(const struct profile *profile, FILE *out)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	AUTO_FREE char *short_waits = describe_short_waits(profile);

	print_facts(profile, out);
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		const struct sample_type *type = &profile->types[column];
		AUTO_FREE char *total = describe_total(profile, column);

		print_field(out, column ? "" : "Totals", "%s: %s%s",
			    profile_string(profile, type->name), total,
			    column == profile->default_type ? " (default)" : "");
	}
	print_field(out, "Samples", "%" PRIu64 " on %" PRIu32 " distinct stacks",
		    diagnosis.quality.recorded.samples, profile->stacks.count - 1);
	if (profile_fact(profile, FACT_COUNT_PREFIX COUNT_TAKEN))
		print_field(out, "Walked",
			    "%" PRIu64 " in the kernel, %" PRIu64 " from a copy of the stack",
			    profile_count(profile, COUNT_WALKED_IN_KERNEL),
			    profile_count(profile, COUNT_WALKED_FROM_COPY));
	print_overhead(profile, &diagnosis.quality, out);
	if (short_waits)
		print_field(out, "Left out", "%s", short_waits);
	print_memory_losses(profile, out);
	print_findings(profile, &diagnosis, out);
}

static void set_text(json_object *object, const char *key, const char *bytes)
{
	AUTO_FREE char *valid_key = text_valid_utf8(key), *text = text_valid_utf8(bytes);

	json_set(object, valid_key, json_object_new_string(text));
}

static json_object *new_types(const struct profile *profile)
{
	json_object *types = json_object_new_array();

	for (size_t column = 0; column < profile_type_count(profile); column++) {
		json_object *type = json_object_new_object();

		set_text(type, "name", profile_string(profile, profile->types[column].name));
		set_text(type, "unit", profile_string(profile, profile->types[column].unit));
		json_set_number(type, "total", column_total(profile, column));
		json_set(type, "default", json_object_new_boolean(column == profile->default_type));
		json_append(types, type);
	}
	return types;
}

static json_object *new_findings(const struct profile *profile, const struct diagnosis *diagnosis)
{
	json_object *findings = json_object_new_array();

	array_for_each(finding, diagnosis->findings) {
		AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);
		json_object *object = json_object_new_object();

		set_text(object, "kind", finding_kind_name(finding->kind));
		set_text(object, "cause", finding->cause);
		json_set_number(object, "samples", finding->size.samples);
		json_set(object, "percent", json_object_new_double(finding->percent));
		set_text(object, "advice", advice);
		json_append(findings, object);
	}
	return findings;
}

static json_object *new_facts(const struct profile *profile)
{
	json_object *facts = json_object_new_object();

	array_for_each(comment, profile->comments) {
		AUTO_FREE char *copy = xstrdup(profile_string(profile, *comment));
		char *value = copy;
		const char *key = strsep(&value, "=");

		if (value && !strncmp(key, FACT_PREFIX, strlen(FACT_PREFIX)))
			set_text(facts, key + strlen(FACT_PREFIX), value);
	}
	return facts;
}

void info_print_json(const struct profile *profile, FILE *out)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	json_object *root = json_object_new_object();

	json_set_number(root, "start_ns", profile->start_ns);
	json_set_number(root, "duration_ns", profile->duration_ns);
	json_set_number(root, "period", profile->period);
	json_set_number(root, "samples", diagnosis.quality.recorded.samples);
	json_set_number(root, "lost", diagnosis.quality.lost);
	json_set_number(root, "truncated", diagnosis.quality.truncated.samples);
	json_set_number(root, "unnamed", diagnosis.quality.unnamed.samples);
	json_set_number(root, "thinned", diagnosis.quality.thinned);
	json_set_number(root, "lost_times", profile_count(profile, COUNT_LOST_TIMES));
	json_set_number(root, "gap_ns", profile_count(profile, COUNT_GAP_NS));
	json_set_number(root, "overhead_ns", profile_count(profile, COUNT_OVERHEAD_NS));
	json_set_number(root, "stacks", profile->stacks.count - 1);
	json_set_number(root, "walked_in_kernel", profile_count(profile, COUNT_WALKED_IN_KERNEL));
	json_set_number(root, "walked_from_copy", profile_count(profile, COUNT_WALKED_FROM_COPY));
	json_set(root, "sample_types", new_types(profile));
	json_set(root, "findings", new_findings(profile, &diagnosis));
	json_set(root, "facts", new_facts(profile));

	int flags =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	AUTO_FREE char *text = text_escape_unprintable(json_object_to_json_string_ext(root, flags));

	fprintf(out, "%s\n", text);
	json_object_put(root);
}
