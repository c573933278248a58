#include "cli/feedback.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/containers.h"
#include "base/log.h"
#include "profile/labels.h"
#include "profile/program.h"
#include "worker/program_file.h"

/* No code is where the ELF header is. */
#define NO_CALLER 0

const struct feedback_format feedback_autofdo = {
	autofdo_write, "lines",
	"Build it with clang -gline-tables-only -fdebug-info-for-profiling, or -g.",
	.needs_dwarf = true
};

const struct feedback_format feedback_bolt = { bolt_write, "symbols",
					       "Record a build that is not stripped." };

/* Offsets in the program's file. */
struct hit {
	uint64_t offset, caller;
	uint64_t count;
};

struct program_samples {
	const struct profile *profile;
	mapping_id program;
	/* An stb_ds array, by rising offset. */
	struct hit *hits;
	uint64_t in_program, total;
	int64_t pid;
};

static bool is_running(const struct profile *profile, const struct sample *sample)
{
	return label_state(profile, sample->labels, SAMPLE_RUNNING) == SAMPLE_RUNNING;
}

static void add_hit(struct program_samples *found, const struct sample *sample, uint64_t count)
{
	const struct profile *profile = found->profile;
	struct stack stack = profile_stack(profile, sample->stack);
	const struct label *pid = profile_find_label(profile, sample->labels, LABEL_PID);
	size_t depth = stack.depth;

	while (depth && profile_frame(profile, stack.frames[depth - 1])->inlined)
		depth--;

	const struct frame *leaf = profile_frame(profile, depth ? stack.frames[depth - 1] : 0);
	const struct frame *caller =
		profile_frame(profile, depth > 1 ? stack.frames[depth - 2] : 0);

	found->total += count;
	if (leaf->mapping != found->program)
		return;
	found->in_program += count;
	found->pid = pid ? pid->number : found->pid;
	arrput(found->hits,
	       ((struct hit){ leaf->address,
			      caller->mapping == found->program ? caller->address : NO_CALLER,
			      count }));
}

static int compare_offsets(const void *left, const void *right)
{
	uint64_t a = ((const struct hit *)left)->offset, b = ((const struct hit *)right)->offset;

	return (a > b) - (a < b);
}

/* Clang keeps 32 bits of a weight, which a few seconds in nanoseconds overflow. */
static void fit_counts(struct program_samples *found)
{
	uint64_t divisor = found->in_program / INT32_MAX + 1;

	array_for_each(hit, found->hits)
		hit->count /= divisor;
	found->in_program /= divisor;
	found->total /= divisor;
}

static void find_hits(struct program_samples *found, size_t column)
{
	const struct profile *profile = found->profile;

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		int64_t count = profile_sample_values(profile, i)[column];

		if (count > 0 && is_running(profile, profile_sample(profile, i)))
			add_hit(found, profile_sample(profile, i), count);
	}
	fit_counts(found);
	if (found->hits)
		qsort(found->hits, arrlenu(found->hits), sizeof(*found->hits), compare_offsets);
}

/* Of the files that have one of @chosen_frames, the one with the most samples in its own code. */
static mapping_id busiest_file(const struct profile *profile, size_t column,
			       const bool *chosen_frames)
{
	AUTO_FREE uint64_t *counts = xcalloc(profile->mappings.count, sizeof(*counts));
	mapping_id busiest = 0;

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);
		frame_id leaf = stack.depth ? stack.frames[stack.depth - 1] : 0;
		mapping_id file = profile_frame(profile, leaf)->mapping;

		if (chosen_frames[leaf])
			counts[file] += MAX(profile_sample_values(profile, i)[column], 0);
		if (counts[file] > counts[busiest])
			busiest = file;
	}
	return busiest;
}

static struct feedback_place place_of(const struct symbol_chain *chain, struct arena *arena)
{
	struct feedback_frame *frames = arena_allocate(arena, chain->depth * sizeof(*frames));

	for (size_t i = 0; i < chain->depth; i++) {
		const struct symbol_frame *frame = &chain->frames[i];

		frames[i] = (struct feedback_frame){ frame->name, frame->line, frame->start_line,
						     frame->discriminator };
	}
	return (struct feedback_place){ frames, chain->depth, chain->frames->signature,
					chain->frames->symbol_offset };
}

static uint32_t index_of(struct interner *offsets, uint64_t offset)
{
	return interner_add(offsets, &offset, sizeof(offset));
}

static int write_hits(const struct feedback_format *format, const struct hit *hits,
		      struct worker *worker, const struct worker_file *file, FILE *out,
		      uint64_t *placed)
{
	CLEANUP(interner_deinit) struct interner known = {};
	CLEANUP(arena_deinit) struct arena arena = {};
	AUTO_ARRFREE struct feedback_sample *samples = NULL;
	struct symbol_answer answer;

	array_for_each(hit, hits) {
		index_of(&known, hit->offset);
		index_of(&known, hit->caller);
	}

	AUTO_FREE uint64_t *offsets = xcalloc(known.count, sizeof(*offsets));
	AUTO_FREE struct feedback_place *places = xcalloc(known.count, sizeof(*places));

	for (uint32_t i = 0; i < known.count; i++)
		offsets[i] = *(const uint64_t *)interner_key(&known, i) | WORKER_OFFSET_AS_LINKED;
	if (worker_symbolize(worker, file, offsets, known.count, &answer))
		return log_failure(EIO, "%s is damaged, or takes too much time or memory",
				   file->path);
	for (uint32_t i = 0; i < known.count; i++)
		places[i] = place_of(&answer.chains[i], &arena);
	array_for_each(hit, hits)
		arrput(samples,
		       ((struct feedback_sample){ &places[index_of(&known, hit->offset)],
						  hit->caller == NO_CALLER ?
							  NULL :
							  &places[index_of(&known, hit->caller)],
						  hit->count }));
	*placed = format->write(samples, out);
	return 0;
}

static int write_program(const struct feedback_format *format, const struct program_samples *found,
			 const struct worker_options *options, FILE *out, uint64_t *placed)
{
	const struct mapping *mapping = profile_mapping(found->profile, found->program);
	struct program_query query = { profile_string(found->profile, mapping->path),
				       profile_string(found->profile, mapping->build_id),
				       found->pid, found->hits->offset };
	CLEANUP(program_file_deinit) struct program_file program = { .file.fd = -1 };

	if (!mapping->build_id)
		return log_failure(ENOENT,
				   "the profile has no build id to know %s by\n"
				   "  Link it with -Wl,--build-id, and record it again.",
				   query.path);

	struct worker *worker = worker_create(options);
	AUTO_FREE char *obstacle = program_file_find(&program, worker, options, &query);
	int error = obstacle ? log_failure(ENOENT, "%s", obstacle) :
			       write_hits(format, found->hits, worker, &program.file, out, placed);

	worker_destroy(worker);
	return error;
}

int feedback_export(const struct feedback_format *format, const struct profile *profile,
		    size_t column, const bool *chosen_frames, struct worker_options options,
		    FILE *out)
{
	struct program_samples found = { profile,
					 chosen_frames ?
						 busiest_file(profile, column, chosen_frames) :
						 profile_main_mapping(profile, column) };
	const char *path = profile_string(profile, profile_mapping(profile, found.program)->path);
	uint64_t placed = 0;

	if ((int)column == profile_find_type(profile, SAMPLE_TYPE_BRANCHES))
		return log_failure(EINVAL,
				   "this format is written from samples, not from branches");
	if (*path == '/')
		find_hits(&found, column);

	AUTO_ARRFREE struct hit *hits = found.hits;

	if (!hits)
		return log_failure(ENODATA,
				   "this format needs samples in a program's own machine code, "
				   "and there are none\n"
				   "  Record it on the CPU. --dsos FILE chooses a library.");
	options.dwarf = format->needs_dwarf;

	int error = write_program(format, &found, &options, out, &placed);

	if (error)
		return error;
	if (!placed)
		return log_failure(ENODATA, "%s has no %s\n  %s", path, format->lack,
				   format->remedy);
	log_info("%.1f%% of the profile is in %s", 100.0 * found.in_program / found.total, path);
	if (placed < found.in_program)
		log_info("%.1f%% of that is left out, for lack of %s",
			 100.0 * (found.in_program - placed) / found.in_program, format->lack);
	return 0;
}
