#include "record/frame_names.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "capture/kernel_symbols.h"
#include "profile/facts.h"
#include "profile/program.h"
#include "profile/quality.h"
#include "profile/runtimes.h"
#include "worker/answer.h"
#include "worker/helper.h"

/* No source has this id. */
#define KERNEL_FILE_ID (SOURCE_ID_MASK + 1)

#define MOST_KERNEL_NAMES 8192
/* Keeps the messages small. */
#define PLACES_PER_REQUEST 2048

static void forget_kernel_names(struct frame_names *names)
{
	map_for_each(known, names->kernel_names)
		free(known->value);
	hmfree(names->kernel_names);
}

void frame_names_deinit(struct frame_names *names)
{
	frame_names_end_window(names);
	forget_kernel_names(names);
}

void frame_names_end_window(struct frame_names *names)
{
	if (hmlen(names->kernel_names) >= MOST_KERNEL_NAMES)
		forget_kernel_names(names);
	frame_chains_deinit(&names->chains);
}

static uint64_t address_of(__u64 frame)
{
	return frame_tag(frame) == FRAME_FILE ? (uint32_t)frame : frame;
}

/* Frames of one file have the same origin. */
static uint64_t origin_of(__u64 frame)
{
	return frame_tag(frame) == FRAME_FILE ? frame >> 32 : frame_tag(frame);
}

static bool is_a_name(const char *name)
{
	return strcmp(name, FRAME_NAME_UNKNOWN) && strcmp(name, FRAME_NAME_KERNEL);
}

static void store_chain(struct frame_names *names, __u64 key, mapping_id mapping, uint64_t address,
			const struct symbol_chain *chain)
{
	bool is_named = is_a_name(chain->frames->name);

	for (size_t i = 0; i < chain->depth; i++) {
		struct frame frame = { address, mapping, .inlined = i > 0 };

		symbol_frame_describe(&chain->frames[i], names->profile, &frame);
		frame_chains_extend(&names->chains, key, profile_add_frame(names->profile, &frame),
				    is_named);
	}
}

/* For the caller to free. */
static uint64_t *addresses_of(const __u64 *frames, size_t count)
{
	uint64_t *addresses = xcalloc(count, sizeof(*addresses));

	for (size_t i = 0; i < count; i++)
		addresses[i] = address_of(frames[i]);
	return addresses;
}

static int ask_worker(struct frame_names *names, const struct worker_file *file,
		      const uint64_t *addresses, size_t count, struct symbol_answer *answer)
{
	int error = worker_symbolize(names->worker, file, addresses, count, answer);

	if (error == -ESTALLED)
		profile_note_unread_file(names->profile, CAUSE_FILE_STALLED, file->path);
	if (error == -ENOEXEC && file->kind == WORKER_FILE_ELF) {
		profile_note_unread_file(names->profile, CAUSE_NOT_ELF, file->path);
		sources_note_jit_file(names->sources, file->id);
	}
	if (error == -ETIMEDOUT)
		profile_note_unread_file(names->profile, CAUSE_NAMES_TIMEOUT, file->path);
	if (error == -EMFILE)
		profile_note_unread_file(names->profile, CAUSE_TOO_MANY_FILES, file->path);
	return error;
}

/* An answer has each string once. */
static bool is_same_function(const struct symbol_chain *left, const struct symbol_chain *right)
{
	const struct symbol_frame *a = left->frames, *b = right->frames;

	return left->depth == 1 && right->depth == 1 && a->name == b->name && a->file == b->file &&
	       a->line == b->line && a->start_line == b->start_line &&
	       a->start_file == b->start_file && a->signature == b->signature;
}

/* Gives @key the one frame of @other, at its own address. */
static void store_like(struct frame_names *names, __u64 key, __u64 other)
{
	struct frame frame =
		*profile_frame(names->profile, frame_chains_physical(&names->chains, other));

	frame.address = address_of(key);
	frame_chains_extend(&names->chains, key, profile_add_frame(names->profile, &frame),
			    is_a_name(profile_string(names->profile, frame.name)));
}

static void store_answer(struct frame_names *names, const char *path, const __u64 *frames,
			 size_t count, const struct symbol_answer *answer)
{
	mapping_id mapping = profile_add_mapping(names->profile, path, answer->build_id);

	if (*answer->code_layout) {
		AUTO_FREE char *key = code_layout_fact_key(path, answer->build_id);

		profile_set_fact(names->profile, key, answer->code_layout);
	}
	for (size_t i = 0; i < count; i++) {
		if (i && is_same_function(&answer->chains[i - 1], &answer->chains[i]))
			store_like(names, frames[i], frames[i - 1]);
		else
			store_chain(names, frames[i], mapping, address_of(frames[i]),
				    &answer->chains[i]);
	}
}

static void store_kernel_name(struct frame_names *names, __u64 frame, const char *name,
			      const char *module)
{
	const char *path = module && *module ? module : MAPPING_KERNEL;

	store_chain(names, frame, profile_add_mapping(names->profile, path, ""), address_of(frame),
		    &(struct symbol_chain){ &(struct symbol_frame){ name, "" }, 1 });
}

/* Modules come and go, and so does the code that BPF, ftrace and kprobes generate. */
static bool is_lasting_kernel_code(const char *name, const char *module)
{
	return !(module && *module) && strcmp(name, FRAME_NAME_KERNEL) && !strstr(name, "bpf_") &&
	       !strstr(name, "ftrace_") && !strstr(name, "kprobe_");
}

static void learn_kernel_name(struct frame_names *names, __u64 frame, const char *name,
			      const char *module)
{
	store_kernel_name(names, frame, name, module);
	if (is_lasting_kernel_code(name, module) && hmlen(names->kernel_names) < MOST_KERNEL_NAMES)
		hmput(names->kernel_names, frame, xstrdup(name));
}

static void store_unnamed(struct frame_names *names, const char *path, const __u64 *frames,
			  size_t count)
{
	bool kernel = frame_tag(frames[0]) == FRAME_KERNEL;
	struct symbol_frame unnamed = { kernel ? FRAME_NAME_KERNEL : FRAME_NAME_UNKNOWN, "" };
	mapping_id mapping = profile_add_mapping(names->profile, path, "");

	/* A kernel that hides its addresses does not want them in a file either. */
	for (size_t i = 0; i < count; i++)
		store_chain(names, frames[i], mapping, kernel ? 0 : address_of(frames[i]),
			    &(struct symbol_chain){ &unnamed, 1 });
}

/* The wanted frames that lie in files. */
struct file_questions {
	struct frame_names *names;
	/* Of all wanted frames, in their order. */
	uint64_t *addresses;
	struct worker_question *questions;
};

static void add_question(struct file_questions *files, size_t first, size_t count)
{
	struct frame_names *names = files->names;
	const __u64 *frames = &names->chains.wanted[first];
	const struct source *source = sources_find(names->sources, frame_source(frames[0]));

	if (source)
		arrput(files->questions,
		       ((struct worker_question){ source_worker_file(source),
						  &files->addresses[first], count }));
	else
		store_unnamed(names, "", frames, count);
}

/* @answer is NULL where there is none. */
static void receive_answer(void *context, const struct worker_question *question,
			   const struct symbol_answer *answer)
{
	const struct file_questions *files = context;
	const __u64 *frames = &files->names->chains.wanted[question->addresses - files->addresses];

	if (answer)
		store_answer(files->names, question->file.path, frames, question->count, answer);
	else
		store_unnamed(files->names, question->file.path, frames, question->count);
}

static void resolve_files(struct file_questions *files)
{
	worker_symbolize_known(files->names->worker, files->questions, receive_answer, files);
	array_for_each(question, files->questions) {
		struct symbol_answer answer;

		if (question->is_answered)
			continue;

		int error = ask_worker(files->names, &question->file, question->addresses,
				       question->count, &answer);

		receive_answer(files, question, error ? NULL : &answer);
	}
}

static void resolve_by_kallsyms(struct frame_names *names, const __u64 *frames, size_t count)
{
	const struct worker_file kernel = { KERNEL_FILE_ID, WORKER_FILE_KERNEL, -1, -1,
					    MAPPING_KERNEL };
	AUTO_FREE uint64_t *addresses = addresses_of(frames, count);
	struct symbol_answer answer;

	if (ask_worker(names, &kernel, addresses, count, &answer)) {
		store_unnamed(names, MAPPING_KERNEL, frames, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		learn_kernel_name(names, frames[i], answer.chains[i].frames->name,
				  answer.chains[i].frames->file);
}

static void resolve_kernel(struct frame_names *names, const __u64 *frames, size_t count)
{
	bool may_ask = names->sampler && kernel_shows_symbols();
	AUTO_ARRFREE __u64 *left = NULL;

	for (size_t i = 0; i < count; i++) {
		CLEANUP(kernel_symbol_name_deinit) struct kernel_symbol_name found = {};
		const char *known = hmget(names->kernel_names, frames[i]);

		if (known)
			store_kernel_name(names, frames[i], known, NULL);
		else if (may_ask && sampler_name_kernel_address(names->sampler, frames[i], &found))
			learn_kernel_name(names, frames[i], found.name, found.module);
		else
			arrput(left, frames[i]);
	}
	if (left)
		resolve_by_kallsyms(names, left, arrlenu(left));
}

/* A place of one of the frames that are being resolved, and its functions once it has them. */
struct wanted_place {
	struct code_place place;
	bool is_inlined;
	frame_id *frames;
};

static int compare_places(const void *left, const void *right)
{
	const struct wanted_place *a = *(struct wanted_place *const *)left,
				  *b = *(struct wanted_place *const *)right;

	return (a->place.code > b->place.code) - (a->place.code < b->place.code);
}

static void store_place(struct frame_names *names, struct wanted_place *wanted, mapping_id mapping,
			const struct symbol_chain *chain)
{
	for (size_t i = 0; i < chain->depth; i++) {
		struct frame frame = { .mapping = mapping, .inlined = wanted->is_inlined || i > 0 };

		symbol_frame_describe(&chain->frames[i], names->profile, &frame);
		arrput(wanted->frames, profile_add_frame(names->profile, &frame));
	}
}

static void describe_places(struct frame_names *names, struct wanted_place *const *wanted,
			    size_t count, mapping_id mapping)
{
	AUTO_FREE struct code_place *places = xcalloc(count, sizeof(*places));
	struct symbol_answer answer;

	for (size_t i = 0; i < count; i++)
		places[i] = wanted[i]->place;
	if (worker_describe_code(names->worker, places, count, &answer))
		return;
	for (size_t i = 0; i < count; i++)
		store_place(names, wanted[i], mapping, &answer.chains[i]);
}

static void describe_known_places(struct frame_names *names, struct wanted_place *all,
				  mapping_id mapping)
{
	AUTO_ARRFREE struct wanted_place **known = NULL;

	array_for_each(wanted, all) {
		if (wanted->place.code)
			arrput(known, wanted);
	}
	if (known)
		qsort(known, arrlenu(known), sizeof(void *), compare_places);
	for (size_t first = 0; first < arrlenu(known); first += PLACES_PER_REQUEST)
		describe_places(names, &known[first],
				MIN(arrlenu(known) - first, PLACES_PER_REQUEST), mapping);
}

static struct wanted_place *expand_frames(struct frame_names *names, const __u64 *frames,
					  size_t count)
{
	AUTO_ARRFREE struct code_place *places = NULL;
	struct wanted_place *all = NULL;

	for (size_t i = 0; i < count; i++) {
		arrclear(places);
		code_names_expand(names->codes, frames[i], &places);
		array_for_each(place, places)
			arrput(all, ((struct wanted_place){ *place, place > places }));
	}
	return all;
}

static void resolve_interpreted(struct frame_names *names, const __u64 *frames, size_t count)
{
	const char *path = runtime_language(frame_tag(*frames) - FRAME_RUNTIME)->mapping;
	mapping_id mapping = profile_add_mapping(names->profile, path, "");
	const struct symbol_chain unnamed = { &(struct symbol_frame){ FRAME_NAME_UNKNOWN, "" }, 1 };
	AUTO_ARRFREE struct wanted_place *all = expand_frames(names, frames, count);
	__u64 key = 0;

	describe_known_places(names, all, mapping);
	array_for_each(wanted, all) {
		if (!key || !wanted->is_inlined)
			key = *frames++;
		if (!wanted->frames)
			store_place(names, wanted, mapping, &unnamed);
		array_for_each(frame, wanted->frames)
			frame_chains_extend(&names->chains, key, *frame, true);
		arrfree(wanted->frames);
	}
}

static int compare_frames(const void *left, const void *right)
{
	const __u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void frame_names_resolve(struct frame_names *names)
{
	__u64 *wanted = names->chains.wanted;
	size_t total = arrlenu(wanted);

	if (!total)
		return;
	qsort(wanted, total, sizeof(*wanted), compare_frames);

	struct file_questions files = { names, addresses_of(wanted, total) };

	for (size_t first = 0, end = 0; first < total; first = end) {
		while (end < total && origin_of(wanted[end]) == origin_of(wanted[first]))
			end++;
		if (frame_is_interpreted(wanted[first]))
			resolve_interpreted(names, &wanted[first], end - first);
		else if (frame_tag(wanted[first]) == FRAME_FILE)
			add_question(&files, first, end - first);
		else
			resolve_kernel(names, &wanted[first], end - first);
	}
	resolve_files(&files);
	arrfree(files.questions);
	free(files.addresses);
	arrclear(wanted);
}

const char *frame_names_function(const struct frame_names *names, __u64 frame)
{
	frame_id physical = frame_chains_physical(&names->chains, frame);

	return profile_string(names->profile, profile_frame(names->profile, physical)->name);
}
