#include "format/perf_cores.h"

#include "base/containers.h"
#include "format/limits.h"
#include "format/span.h"

static bool is_of_core_pmu(const char *type)
{
	static const char *const pmus[] = { "cpu_core/", "cpu_atom/", "cpu_lowpower/",
					    "armv8_",	 "armv9_",    "apple_" };

	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++) {
		if (span_starts_with(span_of(type), pmus[i]))
			return true;
	}
	return false;
}

/* "cycles:P" for "cpu_core/cycles/P". NULL for an event that is not of one kind of core. */
static char *name_without_pmu(const struct profile *profile, size_t column)
{
	const char *type = profile_string(profile, profile->types[column].name);
	const char *first = strchr(type, '/'), *last = strrchr(type, '/');

	if (first == last || !is_of_core_pmu(type))
		return NULL;
	return xasprintf("%.*s%s%s", (int)(last - first - 1), first + 1, last[1] ? ":" : "",
			 last + 1);
}

static bool add_to_sum(struct profile *profile, size_t part, size_t sum)
{
	AUTO_ARRFREE struct timeline_event *copies = NULL;

	for (uint32_t row = 0; row < profile->samples.count; row++) {
		int64_t *values = profile_row_values(profile, row);

		if (__builtin_add_overflow(values[sum], values[part], &values[sum]))
			return false;
	}
	array_for_each(event, profile->timeline.events) {
		if (event->column != part)
			continue;
		arrput(copies, *event);
		arrlast(copies).column = sum;
		/* A sample is counted once, though it now has two weights. */
		event->count = 0;
	}
	array_for_each(copy, copies)
		timeline_add(profile, *copy);
	if (profile->default_type == part)
		profile->default_type = sum;
	return true;
}

static size_t add_sum_type(struct profile *profile, const char *name)
{
	bool is_taken =
		profile_find_type(profile, name) >= 0 || !strcmp(name, SAMPLE_TYPE_BRANCHES);
	AUTO_FREE char *distinct = xasprintf("%s%s", name, is_taken ? ":event" : "");

	return profile_add_type(profile, distinct, UNIT_COUNT);
}

bool perf_cores_add_sums(struct profile *profile)
{
	size_t count = profile_type_count(profile);
	bool is_summed[MAX_SAMPLE_TYPES + 1] = {};

	for (size_t first = 0; first < count && profile_type_count(profile) < MAX_SAMPLE_TYPES;
	     first++) {
		AUTO_FREE char *name = is_summed[first] ? NULL : name_without_pmu(profile, first);
		size_t sum = 0;

		for (size_t other = first + 1; name && other < count; other++) {
			AUTO_FREE char *other_name = name_without_pmu(profile, other);

			if (!other_name || strcmp(name, other_name) != 0)
				continue;
			if (!sum && !add_to_sum(profile, first, sum = add_sum_type(profile, name)))
				return false;
			if (!add_to_sum(profile, other, sum))
				return false;
			is_summed[other] = true;
		}
	}
	return true;
}
