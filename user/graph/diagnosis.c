#include "graph/diagnosis.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"

enum tally_kind {
	TALLY_STRIPPED,
	TALLY_NO_FILE,
	TALLY_JIT,
	TALLY_KERNEL_HIDDEN,
	TALLY_KERNEL_CODE,
	TALLY_STALLED,
	TALLY_NO_DESCRIPTOR,
	TALLY_TRUNCATED,
	TALLIES,
};

static const char *const unnamed_causes[] = { CAUSE_STRIPPED,	   CAUSE_NO_FILE,
					      CAUSE_JIT,	   CAUSE_KERNEL_HIDDEN,
					      CAUSE_KERNEL_CODE,   CAUSE_FILE_STALLED,
					      CAUSE_TOO_MANY_FILES };

static const char *path_of(const struct profile *profile, mapping_id mapping)
{
	return profile_string(profile, profile_mapping(profile, mapping)->path);
}

static void add_counted_causes(struct diagnosis *diagnosis, const struct profile *profile,
			       enum finding_kind kind, const char *start)
{
	array_for_each(comment, profile->comments) {
		const char *text = profile_string(profile, *comment);
		const char *equals = strchr(text, '=');

		if (!equals || strncmp(text, start, strlen(start)) != 0)
			continue;
		text += strlen(start);

		char *cause = xstrndup(text, equals - text);
		AUTO_FREE char *time_key = xasprintf(COUNT_TRUNCATED_NS "%s", cause);
		uint64_t samples = strtoull(equals + 1, NULL, 10);
		struct portion size = { samples, samples };

		if (kind == FINDING_TRUNCATED && diagnosis->quality.weighs_time)
			size.weight = profile_count(profile, time_key);
		arrput(diagnosis->findings, ((struct finding){ kind, cause, size, .file = "" }));
	}
}

static enum tally_kind unnamed_kind(const struct profile *profile, const struct frame *frame)
{
	const char *name = profile_string(profile, frame->name);

	if (!strcmp(name, FRAME_NAME_KERNEL))
		return frame->address ? TALLY_KERNEL_CODE : TALLY_KERNEL_HIDDEN;
	return strcmp(name, FRAME_NAME_UNKNOWN) ? TALLY_STRIPPED : TALLY_NO_FILE;
}

/* @tallies has a row of TALLIES for each mapping. */
static void tally_stack(const struct profile *profile, struct stack stack, struct portion size,
			struct portion (*tallies)[TALLIES])
{
	const struct frame *root = profile_frame(profile, stack.frames[0]);
	const struct frame *leaf = profile_frame(profile, stack.frames[stack.depth - 1]);
	size_t jit = stack_find_unnamed_jit(profile, stack);

	if (stack.depth > 1 && !strcmp(profile_string(profile, root->name), FRAME_NAME_TRUNCATED)) {
		mapping_id outermost = profile_frame(profile, stack.frames[1])->mapping;

		portion_add(&tallies[outermost][TALLY_TRUNCATED], size);
	}
	if (jit < stack.depth) {
		/* The file that calls JIT code is its runtime. */
		mapping_id runtime =
			jit ? profile_frame(profile, stack.frames[jit - 1])->mapping : 0;

		portion_add(&tallies[runtime][TALLY_JIT], size);
	} else if (!frame_is_named(profile, leaf)) {
		portion_add(&tallies[leaf->mapping][unnamed_kind(profile, leaf)], size);
	}
}

static struct finding sum_tally(const struct profile *profile, struct portion (*tallies)[TALLIES],
				enum tally_kind kind)
{
	struct finding finding = { FINDING_UNNAMED };
	mapping_id largest = 0;

	for (mapping_id mapping = 0; mapping < profile->mappings.count; mapping++) {
		portion_add(&finding.size, tallies[mapping][kind]);
		/* Stacks that break off in JIT code name no runtime, so the others decide. */
		if (tallies[mapping][kind].weight >
		    (kind == TALLY_JIT && !largest ? 0 : tallies[largest][kind].weight))
			largest = mapping;
	}
	finding.file = path_of(profile, largest);
	return finding;
}

/* Moves to @kind what the recorder has noted as due to that cause. */
static void tally_unread_files(const struct profile *profile, struct portion (*tallies)[TALLIES],
			       enum tally_kind kind)
{
	for (mapping_id mapping = 0; mapping < profile->mappings.count; mapping++) {
		struct portion *row = tallies[mapping];

		for (enum tally_kind guess = TALLY_NO_FILE; guess <= TALLY_KERNEL_HIDDEN; guess++) {
			const char *path =
				guess == TALLY_JIT ? MAPPING_JIT : path_of(profile, mapping);

			if (row[guess].samples &&
			    profile_has_unread_file(profile, unnamed_causes[kind], path))
				portion_add(&row[kind],
					    TAKE_LEAVING(row[guess], (struct portion){}));
		}
	}
}

static void add_causes_from_stacks(struct diagnosis *diagnosis, const struct profile *profile)
{
	AUTO_FREE struct portion(*tallies)[TALLIES] =
		xcalloc(profile->mappings.count, sizeof(*tallies));
	struct portion_columns columns = profile_portion_columns(profile);

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);

		if (stack.depth)
			tally_stack(profile, stack, profile_portion(profile, columns, i), tallies);
	}
	tally_unread_files(profile, tallies, TALLY_STALLED);
	tally_unread_files(profile, tallies, TALLY_NO_DESCRIPTOR);
	diagnosis->truncated_in = sum_tally(profile, tallies, TALLY_TRUNCATED).file;
	for (size_t kind = 0; kind < ARRAY_SIZE(unnamed_causes); kind++) {
		struct finding finding = sum_tally(profile, tallies, kind);

		if (finding.size.samples) {
			finding.cause = xstrdup(unnamed_causes[kind]);
			arrput(diagnosis->findings, finding);
		}
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (a->size.weight != b->size.weight)
		return a->size.weight > b->size.weight ? -1 : 1;
	return strcmp(a->cause, b->cause);
}

struct diagnosis diagnosis_create(const struct profile *profile)
{
	struct diagnosis diagnosis = { profile_quality(profile) };

	add_counted_causes(&diagnosis, profile, FINDING_LOST,
			   FACT_PREFIX FACT_COUNT_PREFIX COUNT_LOST);
	add_counted_causes(&diagnosis, profile, FINDING_TRUNCATED,
			   FACT_PREFIX FACT_COUNT_PREFIX COUNT_TRUNCATED);
	add_causes_from_stacks(&diagnosis, profile);
	array_for_each(finding, diagnosis.findings) {
		finding->percent =
			finding->kind == FINDING_LOST ?
				quality_lost_percent(&diagnosis.quality, finding->size.samples) :
				quality_percent(&diagnosis.quality, finding->size);
	}
	if (diagnosis.findings)
		qsort(diagnosis.findings, arrlenu(diagnosis.findings), sizeof(struct finding),
		      compare_findings);
	return diagnosis;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	array_for_each(finding, diagnosis->findings)
		free(finding->cause);
	arrfree(diagnosis->findings);
}
