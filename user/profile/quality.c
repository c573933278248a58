#include "profile/quality.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"

bool frame_is_named(const struct profile *profile, const struct frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	const char *path = profile_string(profile, profile_mapping(profile, frame->mapping)->path);
	const char *file = basename(path);
	size_t length = strlen(file);

	if (!*name || !strcmp(name, FRAME_NAME_UNKNOWN) || !strcmp(name, FRAME_NAME_KERNEL))
		return false;
	return strncmp(name, file, length) != 0 || strncmp(name + length, "+0x", 3) != 0;
}

size_t stack_find_unnamed_jit(const struct profile *profile, struct stack stack)
{
	string_id jit = interner_find(&profile->strings, MAPPING_JIT, strlen(MAPPING_JIT));

	for (size_t i = 0; jit != INTERNER_MISSING && i < stack.depth; i++) {
		const struct frame *frame = profile_frame(profile, stack.frames[i]);

		if (profile_mapping(profile, frame->mapping)->path == jit)
			return frame_is_named(profile, frame) ? stack.depth : i;
	}
	return stack.depth;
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

struct quality profile_quality(const struct profile *profile)
{
	struct quality quality = { .lost = lost_samples(profile) };
	int column = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);
		uint64_t samples = column < 0 ? 1 : profile_sample_values(profile, i)[column];

		quality.recorded += samples;
		if (!stack.depth)
			continue;

		const struct frame *root = profile_frame(profile, stack.frames[0]);

		if (strcmp(profile_string(profile, root->name), FRAME_NAME_TRUNCATED) == 0)
			quality.truncated += samples;
		if (!frame_is_named(profile,
				    profile_frame(profile, stack.frames[stack.depth - 1])) ||
		    stack_find_unnamed_jit(profile, stack) < stack.depth)
			quality.unnamed += samples;
	}
	return quality;
}
