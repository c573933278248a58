#include "view/info.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/advice.h"
#include "view/memory_notes.h"
#include "view/quality_notes.h"
#include "view/wording.h"

PRINTF_LIKE(3) static void print_field(FILE *out, const char *title, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *value = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = text_printable(value);

	fprintf(out, "%-12s%s\n", title, printable);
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
			    percents[kind], quality_share_basis(quality, kind));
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
	AUTO_FREE char *thinning = quality_note_thinning(quality),
		       *gaps = quality_note_gaps(profile);
	uint64_t overhead_ns = profile_count(profile, COUNT_OVERHEAD_NS);
	uint64_t own_samples = profile_count(profile, COUNT_OWN_SAMPLES);
	uint64_t missed_execs = profile_count(profile, COUNT_MISSED_EXECS);
	uint64_t missed_changes = profile_count(profile, COUNT_MISSED_PROCESS_CHANGES);
	uint64_t omitted = profile_count(profile, COUNT_OMITTED_PROCESSES);
	AUTO_FREE char *lost_times = quality_note_lost_times(profile);

	if (overhead_ns)
		print_field(out, "Overhead", "%.3f s in BPF programs",
			    (double)overhead_ns / NS_PER_SECOND);
	if (own_samples)
		print_field(out, "", "%" PRIu64 " samples stood for that time, and are left out",
			    own_samples);
	if (thinning)
		print_field(out, "Thinned", "%.2f%%: %s", quality_thinned_percent(quality),
			    thinning);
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
		return wording_size(profile_column_total(profile, column));
	return xasprintf("%" PRId64 " %s", profile_column_total(profile, column),
			 profile_string(profile, profile->types[column].unit));
}

void info_print(const struct profile *profile, FILE *out)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	AUTO_FREE char *short_waits = quality_note_short_waits(profile);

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
