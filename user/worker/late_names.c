#include "worker/late_names.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/root_path.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "profile/quality.h"
#include "worker/answer.h"
#include "worker/build_id_index.h"

/* What a frame tells, in rising order. */
enum knowledge {
	KNOWS_NOTHING,
	KNOWS_NAME,
	KNOWS_LINE,
};

/* What becomes of one of the old profile's physical frames. */
struct replacement {
	enum knowledge knowledge;
	/* A run in the renaming's @chains; empty to keep the frame and the calls inlined in it. */
	uint32_t first, depth;
};

struct renaming {
	const struct profile *old;
	struct profile_copier copier;
	struct worker *worker;
	struct build_id_index index;
	uint32_t next_file_id;
	/* By old frame. */
	struct replacement *replacements;
	frame_id *chains;
};

static enum knowledge knowledge_of(const struct profile *profile, const struct frame *frame)
{
	if (!frame_is_named(profile, frame))
		return KNOWS_NOTHING;
	return frame->line ? KNOWS_LINE : KNOWS_NAME;
}

static void offer(struct renaming *renaming, frame_id old_id, const struct symbol_chain *chain)
{
	struct profile *profile = renaming->copier.into;
	const struct frame *old = profile_frame(renaming->old, old_id);
	const struct mapping *mapping = profile_mapping(renaming->old, old->mapping);
	struct replacement offered = { .first = arrlen(renaming->chains), .depth = chain->depth };
	struct frame frame = {
		.address = old->address,
		.mapping =
			profile_add_mapping(profile, profile_string(renaming->old, mapping->path),
					    profile_string(renaming->old, mapping->build_id)),
	};

	for (size_t i = 0; i < chain->depth; i++) {
		symbol_frame_describe(&chain->frames[i], profile, &frame);
		frame.inlined = i > 0;
		offered.knowledge = MAX(offered.knowledge, knowledge_of(profile, &frame));
		/* With lines on both sides the newer wins: a .dwo may have turned up. */
		if (!i && (offered.knowledge == KNOWS_NOTHING ||
			   offered.knowledge < renaming->replacements[old_id].knowledge))
			return;
		arrput(renaming->chains, profile_add_frame(profile, &frame));
	}
	renaming->replacements[old_id] = offered;
}

/* Asks for @frames, with the file at @candidate to try first. */
static int ask(struct renaming *renaming, const struct mapping *mapping, const frame_id *frames,
	       const char *candidate)
{
	const char *build_id = profile_string(renaming->old, mapping->build_id);
	AUTO_FREE char *layout_key = xasprintf(FACT_CODE_LAYOUT "%s", build_id);
	AUTO_FREE uint64_t *addresses = xcalloc(arrlen(frames), sizeof(*addresses));
	AUTO_CLOSE int fd = root_path_open(-1, candidate);
	struct worker_file file = { .id = renaming->next_file_id++,
				    .kind = WORKER_FILE_RECORDED,
				    .fd = MAX(fd, -1),
				    .root_fd = -1,
				    .path = candidate,
				    .build_id = build_id,
				    .code_layout = profile_fact(renaming->old, layout_key) };
	struct symbol_answer answer;

	for (ptrdiff_t i = 0; i < arrlen(frames); i++)
		addresses[i] = profile_frame(renaming->old, frames[i])->address;

	int error = worker_symbolize(renaming->worker, &file, addresses, arrlen(frames), &answer);
	/* A stand-in is made from the candidate's path, where frame_is_named() expects another. */
	AUTO_FREE char *stand_in = xasprintf("%s+0x", basename(candidate));

	for (ptrdiff_t i = 0; !error && i < arrlen(frames); i++) {
		if (strncmp(answer.chains[i].frames->name, stand_in, strlen(stand_in)) != 0)
			offer(renaming, frames[i], &answer.chains[i]);
	}
	worker_forget(renaming->worker, file.id);
	return error;
}

static size_t count_knowing(const struct renaming *renaming, const frame_id *frames,
			    enum knowledge least)
{
	size_t count = 0;

	array_for_each(frame, frames)
		count += renaming->replacements[*frame].knowledge >= least;
	return count;
}

static const char *reason(int error)
{
	if (error == -ENODATA)
		return "the profile does not say where its code is loaded, so the program is needed too";
	if (error == -ECANCELED)
		return "its debug file is damaged, or takes too much time or memory";
	return "found no debug file with that build id";
}

static int compare_addresses(const void *left, const void *right, void *profile)
{
	uint64_t a = profile_frame(profile, *(const frame_id *)left)->address;
	uint64_t b = profile_frame(profile, *(const frame_id *)right)->address;

	return (a > b) - (a < b);
}

static void rename_mapping(struct renaming *renaming, mapping_id id, frame_id *frames,
			   struct late_names_tally *tally)
{
	const struct mapping *mapping = profile_mapping(renaming->old, id);
	const char *path = profile_string(renaming->old, mapping->path);
	const char *build_id = profile_string(renaming->old, mapping->build_id);
	size_t named_before = count_knowing(renaming, frames, KNOWS_NAME);

	tally->addresses += arrlen(frames);
	tally->named_before += named_before;
	tally->with_lines_before += count_knowing(renaming, frames, KNOWS_LINE);
	/* Units tend to be in this order, and going back in compressed DWARF inflates it again. */
	qsort_r(frames, arrlenu(frames), sizeof(*frames), compare_addresses, (void *)renaming->old);

	int error = ask(renaming, mapping, frames, path);

	if (!count_knowing(renaming, frames, KNOWS_LINE)) {
		const char *const *others = build_id_index_find(&renaming->index, build_id);

		array_for_each(other, others) {
			int other_error = ask(renaming, mapping, frames, *other);

			error = error ? other_error : 0;
		}
	}

	size_t named = count_knowing(renaming, frames, KNOWS_NAME);

	tally->named += named;
	tally->with_lines += count_knowing(renaming, frames, KNOWS_LINE);
	if (named == named_before && named < arrlenu(frames) &&
	    !count_knowing(renaming, frames, KNOWS_LINE))
		log_warning("%zu of %zu addresses in %s (build id %s) stay unnamed: %s",
			    arrlenu(frames) - named, arrlenu(frames), path, build_id,
			    reason(error));
}

static void warn_of_missing_build_id(const struct renaming *renaming, const char *path,
				     const frame_id *frames)
{
	size_t unnamed = arrlenu(frames) - count_knowing(renaming, frames, KNOWS_NAME);

	if (unnamed && *path == '/')
		log_warning("%zu of %zu addresses in %s stay unnamed: the profile has no build id "
			    "for it",
			    unnamed, arrlenu(frames), path);
}

static void rename_mappings(struct renaming *renaming, struct late_names_tally *tally)
{
	const struct profile *old = renaming->old;
	AUTO_FREE frame_id **by_mapping = xcalloc(old->mappings.count, sizeof(*by_mapping));

	for (frame_id id = 0; id < old->frames.count; id++) {
		const struct frame *frame = profile_frame(old, id);

		if (frame->inlined)
			continue;
		renaming->replacements[id].knowledge = knowledge_of(old, frame);
		arrput(by_mapping[frame->mapping], id);
	}
	for (mapping_id id = 0; id < old->mappings.count; id++) {
		const struct mapping *mapping = profile_mapping(old, id);
		const char *path = profile_string(old, mapping->path);

		if (!mapping->build_id)
			warn_of_missing_build_id(renaming, path, by_mapping[id]);
		else if (by_mapping[id] && strcmp(path, MAPPING_KERNEL) != 0)
			rename_mapping(renaming, id, by_mapping[id], tally);
		arrfree(by_mapping[id]);
	}
}

static stack_id rename_stack(struct renaming *renaming, struct stack stack, frame_id **scratch)
{
	struct replacement current = {};

	arrclear(*scratch);
	for (const frame_id *frame = stack.frames; frame < stack.frames + stack.depth; frame++) {
		if (!profile_frame(renaming->old, *frame)->inlined) {
			current = renaming->replacements[*frame];
			for (uint32_t i = 0; i < current.depth; i++)
				arrput(*scratch, renaming->chains[current.first + i]);
		}
		if (!current.depth)
			arrput(*scratch, profile_copy_frame(&renaming->copier, *frame));
	}
	return profile_add_stack(renaming->copier.into, *scratch, arrlen(*scratch));
}

static void copy_samples(struct renaming *renaming)
{
	const struct profile *old = renaming->old;
	AUTO_ARRFREE frame_id *scratch = NULL;

	for (uint32_t i = 0; i < old->samples.count; i++) {
		const struct sample *sample = profile_sample(old, i);
		stack_id stack =
			rename_stack(renaming, profile_stack(old, sample->stack), &scratch);
		int64_t *values = profile_copy_sample_as(&renaming->copier, i, stack);

		for (size_t column = 0; column < profile_type_count(old); column++)
			values[column] += profile_sample_values(old, i)[column];
	}
}

struct profile *late_names_add(const struct profile *profile, const struct worker_options *options,
			       struct late_names_tally *tally)
{
	struct renaming renaming = {
		.old = profile,
		.copier = { profile_create(), profile },
		.worker = worker_create(options),
		.index = { options->debug_dirs, options->debug_dir_count },
		.replacements = xcalloc(profile->frames.count, sizeof(struct replacement)),
	};

	*tally = (struct late_names_tally){};
	profile_copy_header(renaming.copier.into, profile);
	rename_mappings(&renaming, tally);
	worker_destroy(renaming.worker);
	copy_samples(&renaming);
	profile_copy_times(&renaming.copier);
	build_id_index_deinit(&renaming.index);
	profile_copier_deinit(&renaming.copier);
	free(renaming.replacements);
	arrfree(renaming.chains);
	return renaming.copier.into;
}
