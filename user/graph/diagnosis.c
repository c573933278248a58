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
	TALLY_TRUNCATED,
	TALLIES,
};

static const char *const unnamed_causes[] = { CAUSE_STRIPPED, CAUSE_NO_FILE, CAUSE_JIT,
					      CAUSE_KERNEL_HIDDEN, CAUSE_KERNEL_CODE };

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
		arrput(diagnosis->findings,
		       ((struct finding){ kind, xstrndup(text, equals - text),
					  strtoull(equals + 1, NULL, 10), "" }));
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
static void tally_stack(const struct profile *profile, struct stack stack, uint64_t samples,
			uint64_t (*tallies)[TALLIES])
{
	const struct frame *root = profile_frame(profile, stack.frames[0]);
	const struct frame *leaf = profile_frame(profile, stack.frames[stack.depth - 1]);
	size_t jit = stack_find_unnamed_jit(profile, stack);

	if (stack.depth > 1 && !strcmp(profile_string(profile, root->name), FRAME_NAME_TRUNCATED))
		tallies[profile_frame(profile, stack.frames[1])->mapping][TALLY_TRUNCATED] +=
			samples;
	/* The file that calls JIT code is its runtime. */
	if (jit < stack.depth)
		tallies[jit ? profile_frame(profile, stack.frames[jit - 1])->mapping : 0]
		       [TALLY_JIT] += samples;
	else if (!frame_is_named(profile, leaf))
		tallies[leaf->mapping][unnamed_kind(profile, leaf)] += samples;
}

static struct finding sum_tally(const struct profile *profile, uint64_t (*tallies)[TALLIES],
				enum tally_kind kind)
{
	struct finding finding = { FINDING_UNNAMED };
	mapping_id largest = 0;

	for (mapping_id mapping = 0; mapping < profile->mappings.count; mapping++) {
		finding.samples += tallies[mapping][kind];
		if (tallies[mapping][kind] > tallies[largest][kind])
			largest = mapping;
	}
	finding.file = path_of(profile, largest);
	return finding;
}

static void add_causes_from_stacks(struct diagnosis *diagnosis, const struct profile *profile)
{
	AUTO_FREE uint64_t(*tallies)[TALLIES] = xcalloc(profile->mappings.count, sizeof(*tallies));
	int column = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);

		if (stack.depth)
			tally_stack(profile, stack,
				    column < 0 ? 1 : profile_sample_values(profile, i)[column],
				    tallies);
	}
	diagnosis->truncated_in = sum_tally(profile, tallies, TALLY_TRUNCATED).file;
	for (size_t kind = 0; kind < ARRAY_SIZE(unnamed_causes); kind++) {
		struct finding finding = sum_tally(profile, tallies, kind);

		if (finding.samples) {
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
	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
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
