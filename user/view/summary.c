#include "view/summary.h"

#include <inttypes.h>
#include <json.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/advice.h"

/* The closing lines leave rarer causes to `info`, except those of lost samples. */
#define CLOSING_LEAST_PERCENT 0.5

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static double finding_percent(const struct quality *quality, enum finding_kind kind,
			      uint64_t samples)
{
	return percent(samples, quality->recorded + (kind == FINDING_LOST ? quality->lost : 0));
}

static char *describe_finding(const struct profile *profile, const struct diagnosis *diagnosis,
			      const struct finding *finding)
{
	AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

	return xasprintf(
		"%" PRIu64 " %s (%.1f%%): %s", finding->samples, finding_kind_name(finding->kind),
		finding_percent(&diagnosis->quality, finding->kind, finding->samples), advice);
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

void summary_log_closing_lines(const struct profile *profile, const char *path)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	const struct quality *quality = &diagnosis.quality;
	AUTO_FREE char *short_waits = describe_short_waits(profile);

	log_info("wrote %s: %" PRIu64 " samples in %.2f s; %" PRIu64
		 " lost, %.1f%% truncated, %.1f%% unnamed",
		 path, quality->recorded, (double)profile->duration_ns / NS_PER_SECOND,
		 quality->lost, percent(quality->truncated, quality->recorded),
		 percent(quality->unnamed, quality->recorded));
	if (short_waits)
		log_info("left out %s", short_waits);
	else if (!quality->recorded && !quality->lost)
		log_info("nothing in scope was seen running. Record for longer, or raise -F.");
	array_for_each(finding, diagnosis.findings) {
		bool grave = finding->kind == FINDING_LOST ||
			     !strcmp(finding->cause, CAUSE_KERNEL_HIDDEN);
		AUTO_FREE char *line = describe_finding(profile, &diagnosis, finding);

		if (grave || percent(finding->samples, quality->recorded) >= CLOSING_LEAST_PERCENT)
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
	if (profile->period)
		print_field(out, "Period", "%" PRId64 " %s", profile->period,
			    profile_string(profile, profile->period_type.unit));
}

static void print_findings(const struct profile *profile, const struct diagnosis *diagnosis,
			   FILE *out)
{
	const struct quality *quality = &diagnosis->quality;
	const char *const titles[FINDING_KINDS] = { "Lost", "Truncated", "Unnamed" };
	const uint64_t totals[FINDING_KINDS] = { quality->lost, quality->truncated,
						 quality->unnamed };

	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		print_field(out, titles[kind], "%" PRIu64 " (%.2f%%)", totals[kind],
			    finding_percent(quality, kind, totals[kind]));
		array_for_each(finding, diagnosis->findings) {
			AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

			if (finding->kind == kind)
				print_field(out, "", "%" PRIu64 ": %s", finding->samples, advice);
		}
	}
}

void summary_print(const struct profile *profile, FILE *out)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	AUTO_FREE char *short_waits = describe_short_waits(profile);

	print_facts(profile, out);
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		const struct sample_type *type = &profile->types[column];

		print_field(out, column ? "" : "Totals", "%s: %" PRId64 " %s%s",
			    profile_string(profile, type->name), column_total(profile, column),
			    profile_string(profile, type->unit),
			    column == profile->default_type ? " (default)" : "");
	}
	print_field(out, "Samples", "%" PRIu64 " on %" PRIu32 " distinct stacks",
		    diagnosis.quality.recorded, profile->stacks.count - 1);
	if (profile_fact(profile, FACT_COUNT_PREFIX COUNT_TAKEN))
		print_field(out, "Walked",
			    "%" PRIu64 " in the kernel, %" PRIu64 " from a copy of the stack",
			    profile_count(profile, COUNT_WALKED_IN_KERNEL),
			    profile_count(profile, COUNT_WALKED_FROM_COPY));
	if (short_waits)
		print_field(out, "Left out", "%s", short_waits);
	print_findings(profile, &diagnosis, out);
}

static void set_text(json_object *object, const char *key, const char *bytes)
{
	AUTO_FREE char *valid_key = text_valid_utf8(key), *text = text_valid_utf8(bytes);

	json_object_object_add(object, valid_key, json_object_new_string(text));
}

static void set_number(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, json_object_new_int64(number));
}

static json_object *new_types(const struct profile *profile)
{
	json_object *types = json_object_new_array();

	for (size_t column = 0; column < profile_type_count(profile); column++) {
		json_object *type = json_object_new_object();

		set_text(type, "name", profile_string(profile, profile->types[column].name));
		set_text(type, "unit", profile_string(profile, profile->types[column].unit));
		set_number(type, "total", column_total(profile, column));
		json_object_object_add(type, "default",
				       json_object_new_boolean(column == profile->default_type));
		json_object_array_add(types, type);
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
		set_number(object, "samples", finding->samples);
		set_text(object, "advice", advice);
		json_object_array_add(findings, object);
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

void summary_print_json(const struct profile *profile, FILE *out)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	json_object *root = json_object_new_object();

	set_number(root, "start_ns", profile->start_ns);
	set_number(root, "duration_ns", profile->duration_ns);
	set_number(root, "period", profile->period);
	set_number(root, "samples", diagnosis.quality.recorded);
	set_number(root, "lost", diagnosis.quality.lost);
	set_number(root, "truncated", diagnosis.quality.truncated);
	set_number(root, "unnamed", diagnosis.quality.unnamed);
	set_number(root, "stacks", profile->stacks.count - 1);
	set_number(root, "walked_in_kernel", profile_count(profile, COUNT_WALKED_IN_KERNEL));
	set_number(root, "walked_from_copy", profile_count(profile, COUNT_WALKED_FROM_COPY));
	json_object_object_add(root, "sample_types", new_types(profile));
	json_object_object_add(root, "findings", new_findings(profile, &diagnosis));
	json_object_object_add(root, "facts", new_facts(profile));
	fprintf(out, "%s\n",
		json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED |
							     JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
