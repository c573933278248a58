#include "view/info_json.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/advice.h"
#include "view/json_writer.h"

static void set_text(json_object *object, const char *key, const char *bytes)
{
	AUTO_FREE char *valid_key = text_valid_utf8(key);

	json_set(object, valid_key, json_new_text(bytes));
}

static json_object *new_types(const struct profile *profile)
{
	json_object *types = json_object_new_array();

	for (size_t column = 0; column < profile_type_count(profile); column++) {
		json_object *type = json_object_new_object();

		set_text(type, "name", profile_string(profile, profile->types[column].name));
		set_text(type, "unit", profile_string(profile, profile->types[column].unit));
		json_set_number(type, "total", profile_column_total(profile, column));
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

void info_json_write(const struct profile *profile, FILE *out)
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
