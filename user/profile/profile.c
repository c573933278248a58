#include "profile/profile.h"

#include <string.h>

#include "base/containers.h"

_Static_assert(sizeof(struct frame) == 40 && sizeof(struct label) == 16,
	       "interned by their bytes, so they must have no padding");

struct profile *profile_create(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile_add_string(profile, "");
	profile_add_mapping(profile, "", "");
	profile_add_frame(profile, &(struct frame){});
	profile_add_stack(profile, NULL, 0);
	profile_add_label_set(profile, NULL, 0);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	interner_deinit(&profile->strings);
	interner_deinit(&profile->mappings);
	interner_deinit(&profile->frames);
	interner_deinit(&profile->stacks);
	interner_deinit(&profile->label_sets);
	arrfree(profile->samples.rows);
	arrfree(profile->samples.first_rows);
	interner_deinit(&profile->samples.others);
	arrfree(profile->samples.other_rows);
	arrfree(profile->types);
	arrfree(profile->values);
	arrfree(profile->comments);
	arrfree(profile->frame_inputs);
	timeline_deinit(&profile->timeline);
	processes_deinit(&profile->processes);
	latest_windows_deinit(&profile->latest_windows);
	free(profile);
}

string_id profile_add_string(struct profile *profile, const char *text)
{
	return profile_add_substring(profile, text, strlen(text));
}

string_id profile_add_substring(struct profile *profile, const char *text, size_t length)
{
	return interner_add(&profile->strings, text, length);
}

mapping_id profile_add_mapping(struct profile *profile, const char *path, const char *build_id)
{
	struct mapping mapping = { .path = profile_add_string(profile, path) };

	mapping.build_id = profile_add_string(profile, build_id);
	return interner_add(&profile->mappings, &mapping, sizeof(mapping));
}

frame_id profile_add_frame(struct profile *profile, const struct frame *frame)
{
	return interner_add(&profile->frames, frame, sizeof(*frame));
}

frame_id profile_add_reserved_frame(struct profile *profile, const char *name)
{
	struct frame frame = { .name = profile_add_string(profile, name) };

	return profile_add_frame(profile, &frame);
}

stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t depth)
{
	return interner_add(&profile->stacks, frames, depth * sizeof(*frames));
}

static int compare_labels(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct label));
}

label_set_id profile_add_label_set(struct profile *profile, struct label *labels, size_t count)
{
	if (count > 1)
		qsort(labels, count, sizeof(*labels), compare_labels);
	return interner_add(&profile->label_sets, labels, count * sizeof(*labels));
}

size_t profile_add_type(struct profile *profile, const char *name, const char *unit)
{
	struct sample_type type = { .name = profile_add_string(profile, name) };
	size_t old_width = arrlenu(profile->types);

	type.unit = profile_add_string(profile, unit);
	for (size_t column = 0; column < old_width; column++) {
		if (profile->types[column].name == type.name &&
		    profile->types[column].unit == type.unit)
			return column;
	}
	arrput(profile->types, type);
	arrsetlen(profile->values, profile->samples.count * (old_width + 1));
	for (size_t row = profile->samples.count; row--;) {
		int64_t *widened = &profile->values[row * (old_width + 1)];

		memmove(widened, &profile->values[row * old_width], old_width * sizeof(*widened));
		widened[old_width] = 0;
	}
	return old_width;
}

/* A new sample gets @samples->count. */
static uint32_t find_row(struct sample_rows *samples, struct sample sample)
{
	while (arrlenu(samples->first_rows) <= sample.stack)
		arrput(samples->first_rows, 0);

	uint32_t *first = &samples->first_rows[sample.stack];

	if (!*first)
		return (*first = samples->count + 1) - 1;
	if (samples->rows[*first - 1].labels == sample.labels)
		return *first - 1;

	uint32_t other = interner_add(&samples->others, &sample, sizeof(sample));

	if (other == arrlenu(samples->other_rows))
		arrput(samples->other_rows, samples->count);
	return samples->other_rows[other];
}

uint32_t profile_add_row(struct profile *profile, stack_id stack, label_set_id labels)
{
	struct sample sample = { .stack = stack, .labels = labels };
	uint32_t row = find_row(&profile->samples, sample);

	if (row == profile->samples.count) {
		arrput(profile->samples.rows, sample);
		profile->samples.count++;
		for (size_t i = 0; i < arrlenu(profile->types); i++)
			arrput(profile->values, 0);
	}
	return row;
}

int64_t *profile_row_values(struct profile *profile, uint32_t sample)
{
	return &profile->values[sample * arrlenu(profile->types)];
}

int64_t *profile_add_sample(struct profile *profile, stack_id stack, label_set_id labels)
{
	return profile_row_values(profile, profile_add_row(profile, stack, labels));
}

size_t profile_type_count(const struct profile *profile)
{
	return arrlenu(profile->types);
}

int profile_find_type(const struct profile *profile, const char *name)
{
	for (int column = 0; column < arrlen(profile->types); column++) {
		if (strcmp(profile_string(profile, profile->types[column].name), name) == 0)
			return column;
	}
	return -1;
}

const int64_t *profile_sample_values(const struct profile *profile, uint32_t sample)
{
	return &profile->values[sample * arrlenu(profile->types)];
}

int64_t profile_column_total(const struct profile *profile, size_t column)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < profile->samples.count; i++)
		total += profile_sample_values(profile, i)[column];
	return total;
}

const struct label *profile_find_label(const struct profile *profile, label_set_id labels,
				       const char *key)
{
	struct label_set set = profile_label_set(profile, labels);

	for (size_t i = 0; i < set.count; i++) {
		if (strcmp(profile_string(profile, set.labels[i].key), key) == 0)
			return &set.labels[i];
	}
	return NULL;
}

bool mapping_is_kernel(const char *path)
{
	const char *file = basename(path), *module_ending = strstr(file, ".ko");

	return !strncmp(file, "[kernel.", strlen("[kernel.")) ||
	       !strncmp(file, "vmlinux", strlen("vmlinux")) ||
	       (module_ending && strchr(".", module_ending[strlen(".ko")]));
}
