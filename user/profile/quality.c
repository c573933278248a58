#include "profile/quality.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/unnamed.h"
#include "profile/wakers.h"

bool frame_is_named(const struct profile *profile, const struct frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	const char *path = frame_mapping_path(profile, frame);
	const char *file = basename(path);
	size_t length = strlen(file);

	if (!*name || !strcmp(name, FRAME_NAME_UNKNOWN) || !strcmp(name, FRAME_NAME_KERNEL))
		return false;
	return strncmp(name, file, length) != 0 || strncmp(name + length, "+0x", 3) != 0;
}

static uint64_t lost_samples(const struct profile *profile)
{
	static const char start[] = FACT_PREFIX FACT_COUNT_PREFIX COUNT_LOST;
	uint64_t lost = 0;

	array_for_each(comment, profile->comments) {
		const char *text = profile_string(profile, *comment);
		const char *equals = strchr(text, '=');

		if (equals && strncmp(text, start, strlen(start)) == 0)
			lost += strtoull(equals + 1, NULL, 10);
	}
	return lost;
}

uint64_t profile_missed_in_time(const struct profile *profile)
{
	return lost_samples(profile) + profile_count(profile, COUNT_LOST_TIMES);
}

char *count_time_name(const char *count, const char *cause)
{
	return xasprintf("%.*s_ns.%s", (int)strlen(count) - 1, count, cause);
}

char *count_gap_name(const struct profile *profile, size_t column)
{
	char *name =
		xasprintf(COUNT_GAP_NS ".%s", profile_string(profile, profile->types[column].name));

	/* It would end the fact's key. */
	for (char *equals; (equals = strchr(name, '='));)
		*equals = '_';
	return name;
}

struct portion_columns profile_portion_columns(const struct profile *profile)
{
	int samples = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);
	int time = MAX(profile_find_type(profile, SAMPLE_TYPE_OFF_CPU),
		       profile_find_type(profile, SAMPLE_TYPE_WALL));

	return (struct portion_columns){ samples, time < 0 ? samples : time };
}

struct portion profile_portion(const struct profile *profile, struct portion_columns columns,
			       uint32_t sample)
{
	const int64_t *values = profile_sample_values(profile, sample);

	return (struct portion){ columns.samples < 0 ? 1 : values[columns.samples],
				 columns.weight < 0 ? 1 : values[columns.weight] };
}

struct quality profile_quality(const struct profile *profile)
{
	struct portion_columns columns = profile_portion_columns(profile);
	struct quality quality = { .lost = lost_samples(profile),
				   .thinned = profile_count(profile, COUNT_THINNED),
				   .weighs_time = columns.weight != columns.samples };
	CLEANUP(unnamed_finder_deinit)
	struct unnamed_finder finder = unnamed_finder_create(profile);
	string_id woken_by = profile_woken_by(profile);
	string_id truncated = interner_find(&profile->strings, FRAME_NAME_TRUNCATED,
					    strlen(FRAME_NAME_TRUNCATED));
	string_id thinned =
		interner_find(&profile->strings, FRAME_NAME_THINNED, strlen(FRAME_NAME_THINNED));
	size_t blamed;

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);
		struct portion portion = profile_portion(profile, columns, i);

		portion_add(&quality.recorded, portion);
		if (!stack.depth)
			continue;

		const struct frame *root = profile_frame(profile, stack.frames[0]);

		if (root->name == truncated)
			portion_add(&quality.truncated, portion);
		if (root->name == thinned)
			portion_add(&quality.unwalked, portion);
		if (unnamed_find(&finder, stack_of_waiter(profile, stack, woken_by), &blamed))
			portion_add(&quality.unnamed, portion);
	}
	return quality;
}

double quality_percent(const struct quality *quality, struct portion part)
{
	return quality->recorded.weight ? 100.0 * part.weight / quality->recorded.weight : 0;
}

double quality_lost_percent(const struct quality *quality, uint64_t lost)
{
	return lost ? 100.0 * lost / (quality->recorded.samples + quality->lost) : 0;
}
