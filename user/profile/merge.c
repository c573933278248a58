#include "profile/merge.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"

#define COUNT_START FACT_PREFIX FACT_COUNT_PREFIX

void profile_copier_deinit(struct profile_copier *copier)
{
	free(copier->strings);
	free(copier->mappings);
	free(copier->frames);
	free(copier->label_sets);
	arrfree(copier->scratch);
	free(copier->rows);
}

static string_id copy_string(struct profile *into, const struct profile *from, string_id id)
{
	return profile_add_string(into, profile_string(from, id));
}

static string_id copy_string_once(struct profile_copier *copier, string_id id)
{
	if (!copier->strings)
		copier->strings = xcalloc(copier->from->strings.count, sizeof(*copier->strings));
	if (id && !copier->strings[id])
		copier->strings[id] = copy_string(copier->into, copier->from, id);
	return copier->strings[id];
}

static mapping_id copy_mapping_once(struct profile_copier *copier, mapping_id id)
{
	const struct profile *from = copier->from;
	const struct mapping *mapping = profile_mapping(from, id);

	if (!copier->mappings)
		copier->mappings = xcalloc(from->mappings.count, sizeof(*copier->mappings));
	if (id && !copier->mappings[id])
		copier->mappings[id] =
			profile_add_mapping(copier->into, profile_string(from, mapping->path),
					    profile_string(from, mapping->build_id));
	return copier->mappings[id];
}

frame_id profile_copy_frame(struct profile_copier *copier, frame_id frame)
{
	const struct profile *from = copier->from;

	if (!copier->frames)
		copier->frames = xcalloc(from->frames.count, sizeof(*copier->frames));
	if (copier->frames[frame])
		return copier->frames[frame];

	struct frame copy = *profile_frame(from, frame);

	copy.mapping = copy_mapping_once(copier, copy.mapping);
	copy.name = copy_string_once(copier, copy.name);
	copy.file = copy_string_once(copier, copy.file);
	copy.start_file = copy_string_once(copier, copy.start_file);
	copy.signature = copy_string_once(copier, copy.signature);
	return copier->frames[frame] = profile_add_frame(copier->into, &copy);
}

stack_id profile_copy_stack(struct profile_copier *copier, stack_id stack)
{
	struct stack original = profile_stack(copier->from, stack);

	arrclear(copier->scratch);
	for (size_t i = 0; i < original.depth; i++)
		arrput(copier->scratch, profile_copy_frame(copier, original.frames[i]));
	return profile_add_stack(copier->into, copier->scratch, original.depth);
}

label_set_id profile_copy_label_set(struct profile_copier *copier, label_set_id labels)
{
	const struct profile *from = copier->from;

	if (!copier->label_sets)
		copier->label_sets = xcalloc(from->label_sets.count, sizeof(*copier->label_sets));
	if (!labels || copier->label_sets[labels])
		return copier->label_sets[labels];

	struct label_set set = profile_label_set(from, labels);
	AUTO_FREE struct label *copies = xmemdup(set.labels, set.count * sizeof(*copies));

	for (size_t i = 0; i < set.count; i++) {
		copies[i].key = copy_string_once(copier, copies[i].key);
		copies[i].text = copy_string_once(copier, copies[i].text);
	}
	return copier->label_sets[labels] = profile_add_label_set(copier->into, copies, set.count);
}

int64_t *profile_copy_sample_as(struct profile_copier *copier, uint32_t sample, stack_id stack)
{
	const struct profile *from = copier->from;
	label_set_id labels = profile_copy_label_set(copier, profile_sample(from, sample)->labels);
	uint32_t row = profile_add_row(copier->into, stack, labels);

	if (!copier->rows) {
		copier->rows = xcalloc(from->samples.count, sizeof(*copier->rows));
		for (uint32_t i = 0; i < from->samples.count; i++)
			copier->rows[i] = TIMELINE_NO_ROW;
	}
	copier->rows[sample] = row;
	return profile_row_values(copier->into, row);
}

int64_t *profile_copy_sample(struct profile_copier *copier, uint32_t sample)
{
	const struct sample *original = profile_sample(copier->from, sample);

	return profile_copy_sample_as(copier, sample, profile_copy_stack(copier, original->stack));
}

void profile_copy_times(struct profile_copier *copier)
{
	timeline_copy(copier->into, copier->from, copier->rows, NULL);
	processes_copy(copier->into, copier->from);
}

void profile_copy_header(struct profile *into, const struct profile *from)
{
	array_for_each(type, from->types)
		profile_add_type(into, profile_string(from, type->name),
				 profile_string(from, type->unit));
	array_for_each(comment, from->comments)
		arrput(into->comments, copy_string(into, from, *comment));
	into->default_type = from->default_type;
	into->period_type.name = copy_string(into, from, from->period_type.name);
	into->period_type.unit = copy_string(into, from, from->period_type.unit);
	into->period = from->period;
	into->start_ns = from->start_ns;
	into->duration_ns = from->duration_ns;
}

static int compare_types(const struct profile *left, struct sample_type left_type,
			 const struct profile *right, struct sample_type right_type)
{
	int order = strcmp(profile_string(left, left_type.name),
			   profile_string(right, right_type.name));

	return order ? order :
		       strcmp(profile_string(left, left_type.unit),
			      profile_string(right, right_type.unit));
}

/* Finds the column in @into of each of @from's. False unless both have the same types. */
static bool match_columns(const struct profile *into, const struct profile *from, size_t *columns)
{
	size_t width = profile_type_count(from);

	if (profile_type_count(into) != width)
		return false;
	for (size_t i = 0; i < width; i++) {
		columns[i] = 0;
		while (compare_types(into, into->types[columns[i]], from, from->types[i]) != 0) {
			if (++columns[i] == width)
				return false;
		}
	}
	return true;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* A remark, or a fact that does not depend on the recording. */
static bool stands_alone(const char *comment)
{
	return !starts_with(comment, FACT_PREFIX) ||
	       starts_with(comment, FACT_PREFIX FACT_CODE_LAYOUT);
}

static void drop_disputed_facts(struct profile *into, const struct profile *from)
{
	CLEANUP(interner_deinit) struct interner theirs = {};
	size_t kept = 0;

	array_for_each(comment, from->comments) {
		const char *text = profile_string(from, *comment);

		interner_add(&theirs, text, strlen(text));
	}
	array_for_each(comment, into->comments) {
		const char *text = profile_string(into, *comment);

		if (stands_alone(text) || starts_with(text, COUNT_START) ||
		    interner_find(&theirs, text, strlen(text)) != INTERNER_MISSING)
			into->comments[kept++] = *comment;
	}
	arrsetlen(into->comments, kept);
}

static void add_remarks(struct profile *into, const struct profile *from)
{
	CLEANUP(interner_deinit) struct interner known = {};

	array_for_each(comment, into->comments)
		interner_add(&known, comment, sizeof(*comment));
	array_for_each(comment, from->comments) {
		if (!stands_alone(profile_string(from, *comment)))
			continue;

		string_id copy = copy_string(into, from, *comment);
		uint32_t count = known.count;

		if (interner_add(&known, &copy, sizeof(copy)) == count)
			arrput(into->comments, copy);
	}
}

static int add_counts(struct profile *into, const struct profile *from)
{
	array_for_each(comment, from->comments) {
		const char *text = profile_string(from, *comment);
		const char *equals = strchr(text, '=');

		if (!starts_with(text, COUNT_START) || !equals)
			continue;
		text += strlen(COUNT_START);

		AUTO_FREE char *name = xstrndup(text, equals - text);
		uint64_t amount = strtoull(equals + 1, NULL, 10);

		if (amount > UINT64_MAX - profile_count(into, name))
			return -EOVERFLOW;
		profile_add_count(into, name, amount);
	}
	return 0;
}

static int merge_header(struct profile *into, const struct profile *from, const size_t *columns)
{
	/* Where the defaults differ, any rule will do that ignores which profile came first. */
	if (into->types && compare_types(into, into->types[into->default_type], from,
					 from->types[from->default_type]) > 0)
		into->default_type = columns[from->default_type];
	if (compare_types(into, into->period_type, from, from->period_type) != 0) {
		into->period_type = (struct sample_type){};
		into->period = 0;
	}
	if (into->period != from->period)
		into->period = 0;
	if (from->start_ns && (!into->start_ns || from->start_ns < into->start_ns))
		into->start_ns = from->start_ns;
	if (__builtin_add_overflow(into->duration_ns, from->duration_ns, &into->duration_ns))
		return -EOVERFLOW;
	drop_disputed_facts(into, from);
	add_remarks(into, from);
	return add_counts(into, from);
}

uint64_t profile_frame_inputs(const struct profile *profile, frame_id frame)
{
	return frame < arrlenu(profile->frame_inputs) ? profile->frame_inputs[frame] : 1;
}

/* The first @known frames were there before @copier's. */
static void note_input(const struct profile_copier *copier, size_t known)
{
	struct profile *into = copier->into;
	uint64_t input = 1ULL << (++into->merges % 64);

	while (arrlenu(into->frame_inputs) < into->frames.count) {
		bool is_old = arrlenu(into->frame_inputs) < known;

		arrput(into->frame_inputs, is_old ? 1 : input);
	}
	for (frame_id id = 0; copier->frames && id < copier->from->frames.count; id++)
		into->frame_inputs[copier->frames[id]] |= input;
}

int profile_merge(struct profile *into, const struct profile *from)
{
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { into, from };
	size_t width = profile_type_count(from);
	AUTO_FREE size_t *columns = xcalloc(width, sizeof(*columns));
	bool fresh = !profile_type_count(into);
	size_t known_frames = into->frames.count;

	if (fresh)
		profile_copy_header(into, from);
	if (!match_columns(into, from, columns))
		return -EINVAL;
	latest_windows_prepare(into);
	if (!fresh && merge_header(into, from, columns))
		return -EOVERFLOW;
	for (uint32_t sample = 0; sample < from->samples.count; sample++) {
		const int64_t *values = profile_sample_values(from, sample);
		int64_t *sums = profile_copy_sample(&copier, sample);

		for (size_t i = 0; i < width; i++) {
			if (__builtin_add_overflow(sums[columns[i]], values[i], &sums[columns[i]]))
				return -EOVERFLOW;
		}
	}
	timeline_copy(into, from, copier.rows, columns);
	processes_copy(into, from);
	if (!fresh)
		note_input(&copier, known_frames);
	latest_windows_keep(into, from, copier.rows);
	return 0;
}
