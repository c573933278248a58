#include "graph/diagnosis.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/runtimes.h"
#include "profile/unnamed.h"
#include "profile/wakers.h"

enum tally_kind {
	TALLY_STRIPPED,
	TALLY_NO_FILE,
	TALLY_JIT,
	TALLY_KERNEL_HIDDEN,
	TALLY_KERNEL_CODE,
	TALLY_STALLED,
	TALLY_NO_DESCRIPTOR,
	TALLY_NOT_ELF,
	TALLY_TIMEOUT,
	TALLY_INTERPRETED,
	TALLY_SCRIPT_NAME,
	TALLY_TRUNCATED,
	TALLIES,
};

static const char *const unnamed_causes[] = {
	CAUSE_STRIPPED,	      CAUSE_NO_FILE,	 CAUSE_JIT,
	CAUSE_KERNEL_HIDDEN,  CAUSE_KERNEL_CODE, CAUSE_FILE_STALLED,
	CAUSE_TOO_MANY_FILES, CAUSE_NOT_ELF,	 CAUSE_NAMES_TIMEOUT,
	CAUSE_INTERPRETED,    CAUSE_SCRIPT_NAME,
};

static const char *path_of(const struct profile *profile, mapping_id mapping)
{
	return profile_string(profile, profile_mapping(profile, mapping)->path);
}

static void add_counted_causes(struct diagnosis *diagnosis, const struct profile *profile,
			       enum finding_kind kind, const char *count)
{
	AUTO_FREE char *start = xasprintf(FACT_PREFIX FACT_COUNT_PREFIX "%s", count);

	array_for_each(comment, profile->comments) {
		const char *text = profile_string(profile, *comment);
		const char *equals = strchr(text, '=');

		if (!equals || strncmp(text, start, strlen(start)) != 0)
			continue;
		text += strlen(start);

		char *cause = xstrndup(text, equals - text);
		AUTO_FREE char *time_key = count_time_name(count, cause);
		uint64_t samples = strtoull(equals + 1, NULL, 10);
		struct portion size = { samples, samples };

		if (kind != FINDING_LOST && diagnosis->quality.weighs_time)
			size.weight = profile_count(profile, time_key);
		arrput(diagnosis->findings, ((struct finding){ kind, cause, size, .file = "" }));
	}
}

static enum tally_kind unnamed_kind(const struct profile *profile, const struct frame *frame)
{
	const char *name = profile_string(profile, frame->name);

	if (!strcmp(name, FRAME_NAME_KERNEL))
		return frame->address ? TALLY_KERNEL_CODE : TALLY_KERNEL_HIDDEN;
	if (mapping_runtime(path_of(profile, frame->mapping)) >= 0)
		return TALLY_SCRIPT_NAME;
	return strcmp(name, FRAME_NAME_UNKNOWN) ? TALLY_STRIPPED : TALLY_NO_FILE;
}

struct census {
	const struct profile *profile;
	struct unnamed_finder finder;
	/* A row of TALLIES for each mapping. JIT code counts for the file that calls it. */
	struct portion (*tallies)[TALLIES];
	/* Of the heaviest stack with unnamed JIT code. */
	label_set_id jit_labels;
	uint64_t jit_weight;
};

static void tally_sample(struct census *census, const struct sample *sample, struct portion size)
{
	const struct profile *profile = census->profile;
	struct stack stack = stack_of_waiter(profile, profile_stack(profile, sample->stack),
					     profile_woken_by(profile));
	size_t at;

	if (!stack.depth)
		return;

	const struct frame *root = profile_frame(profile, stack.frames[0]);
	enum unnamed_kind kind = unnamed_find(&census->finder, stack, &at);
	const struct frame *frame = profile_frame(profile, stack.frames[at]);

	if (stack.depth > 1 && !strcmp(profile_string(profile, root->name), FRAME_NAME_TRUNCATED)) {
		mapping_id outermost = profile_frame(profile, stack.frames[1])->mapping;

		portion_add(&census->tallies[outermost][TALLY_TRUNCATED], size);
	}
	if (kind == UNNAMED_LEAF)
		portion_add(&census->tallies[frame->mapping][unnamed_kind(profile, frame)], size);
	if (kind == UNNAMED_INTERPRETED)
		portion_add(&census->tallies[frame->mapping][TALLY_INTERPRETED], size);
	if (kind != UNNAMED_JIT)
		return;

	mapping_id caller = at ? profile_frame(profile, stack.frames[at - 1])->mapping : 0;

	portion_add(&census->tallies[caller][TALLY_JIT], size);
	if (size.weight > census->jit_weight) {
		census->jit_weight = size.weight;
		census->jit_labels = sample->labels;
	}
}

/* Of those that are files; 0 where none has any. */
static mapping_id heaviest_mapping(const struct census *census, enum tally_kind kind)
{
	mapping_id heaviest = 0;

	for (mapping_id mapping = 1; mapping < census->profile->mappings.count; mapping++) {
		if (census->tallies[mapping][kind].weight >
		    (heaviest ? census->tallies[heaviest][kind].weight : 0))
			heaviest = mapping;
	}
	return heaviest;
}

static struct finding sum_tally(const struct census *census, enum tally_kind kind)
{
	struct finding finding = { FINDING_UNNAMED, .file = "" };
	mapping_id heaviest = heaviest_mapping(census, kind);

	for (mapping_id mapping = 0; mapping < census->profile->mappings.count; mapping++)
		portion_add(&finding.size, census->tallies[mapping][kind]);
	if (kind != TALLY_JIT && census->tallies[heaviest][kind].weight > finding.size.weight / 2)
		finding.file = path_of(census->profile, heaviest);
	return finding;
}

/* Stacks that break off in JIT code name no runtime, so the others decide. */
static const char *find_jit_runtime(const struct census *census)
{
	mapping_id caller = heaviest_mapping(census, TALLY_JIT);
	const struct label *comm =
		profile_find_label(census->profile, census->jit_labels, LABEL_COMM);

	return caller || !comm ? path_of(census->profile, caller) :
				 profile_string(census->profile, comm->text);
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
	struct census census = { profile, unnamed_finder_create(profile), tallies };

	for (uint32_t i = 0; i < profile->samples.count; i++)
		tally_sample(&census, profile_sample(profile, i),
			     profile_portion(profile, columns, i));
	unnamed_finder_deinit(&census.finder);
	diagnosis->jit_runtime = find_jit_runtime(&census);
	for (enum tally_kind kind = TALLY_STALLED; kind <= TALLY_TIMEOUT; kind++)
		tally_unread_files(profile, tallies, kind);
	diagnosis->truncated_in = sum_tally(&census, TALLY_TRUNCATED).file;
	for (size_t kind = 0; kind < ARRAY_SIZE(unnamed_causes); kind++) {
		struct finding finding = sum_tally(&census, kind);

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
	struct diagnosis diagnosis = { profile_quality(profile), .truncated_in = "",
				       .jit_runtime = "" };

	add_counted_causes(&diagnosis, profile, FINDING_LOST, COUNT_LOST);
	add_counted_causes(&diagnosis, profile, FINDING_TRUNCATED, COUNT_TRUNCATED);
	add_counted_causes(&diagnosis, profile, FINDING_INCOMPLETE, COUNT_INCOMPLETE);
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
