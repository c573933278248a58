#include "record/jit_stacks.h"

#include "base/address_range.h"
#include "base/containers.h"
#include "profile/facts.h"
#include "profile/merge.h"
#include "profile/quality.h"
#include "record/window.h"
#include "worker/answer.h"

#define ADDRESS_MASK (JIT_ENTRY_REPLACES_LAST - 1)
/* A writer buffers its jitdump, so it is read as late as this allows. */
#define MOST_BYTES_HELD (16U << 20)
/* The part of the timeline's budget that a process may use even when others have used it all. */
#define LEAST_BUDGET_PART 256

/* The words of a held stack's key. */
enum {
	KEY_LABELS,
	KEY_EPOCH,
	KEY_ENTRIES,
};

struct held_values {
	uint64_t samples;
	uint64_t weight;
	/* Of its first and its last sample. */
	struct address_range times;
};

struct jit_process {
	uint32_t key;
	struct interner stacks;
	struct held_values *values;
	/* It has only a timeline, and a row for each of @stacks. */
	struct profile *timed;
	size_t bytes;
	bool is_new;
	bool lacks_jitdump;
	/* A perf map or a jitdump. */
	bool has_file;
};

/* The distinct JIT frames of a process's stacks, and what the worker says of them. */
struct questions {
	/* The process's id, and its source unless it has neither a map nor a jitdump. */
	uint32_t key;
	const struct source *source;
	struct interner keys;
	uint64_t *addresses;
	struct address_range *times;
	bool are_timed;
	frame_id *frames;
	bool *is_named;
};

static void drop_stacks(struct jit_stacks *stacks, struct jit_process *process)
{
	if (process->timed)
		stacks->held_times -= arrlenu(process->timed->timeline.events);
	profile_destroy(TAKE(process->timed));
	interner_deinit(&process->stacks);
	arrfree(process->values);
	process->bytes = 0;
}

void jit_stacks_deinit(struct jit_stacks *stacks)
{
	map_for_each(process, stacks->processes)
		drop_stacks(stacks, process);
	hmfree(stacks->processes);
}

__u64 jit_stacks_frame_in_process(struct jit_stacks *stacks, __u64 frame, uint32_t pid,
				  uint32_t *process)
{
	if (frame_tag(frame) != FRAME_FILE || !sources_have_jit_files(stacks->sources))
		return 0;

	const struct source *file = sources_find(stacks->sources, frame_source(frame));

	if (!file || !file->jit_process)
		return 0;

	uint32_t announcer = sources_note_jit_file(stacks->sources, file->id);

	/* Until the BPF program has heard what the file is, others use its id too. */
	if (file->pid != pid)
		return 0;
	*process = *process ?: announcer;
	return (__u64)FRAME_JIT << FRAME_TAG_SHIFT |
	       ((file->bias + (uint32_t)frame) & ADDRESS_MASK);
}

static struct jit_process *process_of(struct jit_stacks *stacks, uint32_t id)
{
	if (hmgeti(stacks->processes, id) < 0)
		hmputs(stacks->processes, ((struct jit_process){ .key = id, .is_new = true }));
	return hmgetp(stacks->processes, id);
}

void jit_stacks_note_process(struct jit_stacks *stacks, uint32_t id)
{
	if (id)
		process_of(stacks, id);
}

static void hold_times(struct jit_stacks *stacks, struct jit_process *process, uint32_t stack,
		       const struct count *count, const struct count_times *times)
{
	process->timed = process->timed ?: profile_create();

	struct timeline *timeline = &process->timed->timeline;
	size_t budget = stacks->timeline_budget;
	size_t of_others = stacks->held_times - arrlenu(timeline->events);

	timeline->budget = MAX(budget - MIN(budget, of_others), budget / LEAST_BUDGET_PART);
	count_times_add(times, count, process->timed, profile_add_row(process->timed, stack, 0));
	stacks->held_times = of_others + arrlenu(timeline->events);
}

void jit_stacks_hold(struct jit_stacks *stacks, uint32_t id, label_set_id labels,
		     const __u64 *entries, size_t depth, const struct count *count,
		     const struct count_times *times)
{
	struct jit_process *process = process_of(stacks, id);
	size_t size = (KEY_ENTRIES + depth) * sizeof(*entries);
	AUTO_FREE __u64 *key = xmalloc(size);

	key[KEY_LABELS] = labels;
	key[KEY_EPOCH] = process->lacks_jitdump ? 0 : count->first_ns >> JIT_EPOCH_SHIFT;
	memcpy(key + KEY_ENTRIES, entries, depth * sizeof(*entries));

	uint32_t stack = interner_add(&process->stacks, key, size);

	if (stack == arrlenu(process->values)) {
		arrput(process->values, (struct held_values){ .times.start = count->first_ns });
		process->bytes += size + sizeof(*process->values);
	}

	struct held_values *values = &process->values[stack];

	values->samples += count->samples;
	values->weight += count->weight;
	values->times.start = MIN(values->times.start, count->first_ns);
	values->times.end = MAX(values->times.end, count->last_ns);
	hold_times(stacks, process, stack, count, times);
}

static const __u64 *held_key(const struct jit_process *process, uint32_t stack, size_t *length)
{
	*length = interner_key_size(&process->stacks, stack) / sizeof(__u64);
	return interner_key(&process->stacks, stack);
}

static void questions_deinit(struct questions **all)
{
	map_for_each(questions, *all) {
		interner_deinit(&questions->keys);
		arrfree(questions->addresses);
		arrfree(questions->times);
		arrfree(questions->frames);
		arrfree(questions->is_named);
	}
	hmfree(*all);
}

/* Returns its number. */
static uint32_t add_question(struct questions *questions, __u64 entry, struct address_range times)
{
	if (!questions->are_timed)
		times = (struct address_range){};

	const uint64_t key[] = { entry & ADDRESS_MASK, times.start, times.end };
	uint32_t number = interner_add(&questions->keys, key, sizeof(key));

	if (number == arrlenu(questions->addresses)) {
		arrput(questions->addresses, entry & ADDRESS_MASK);
		arrput(questions->times, times);
	}
	return number;
}

/* As opener_check(). @source may be NULL. */
static int check_files(struct jit_stacks *stacks, const struct source *source)
{
	int found = source ? opener_check(source->opener, source->id) : -1;

	if (found >= 0 && found & OPENER_REPLACED)
		worker_forget(stacks->worker, source->id);
	return found;
}

/* To the stb_ds map @all. */
static void add_process(struct jit_stacks *stacks, struct questions **all, uint32_t id)
{
	const struct source *source = sources_find(stacks->sources, id);
	int found = check_files(stacks, source);

	hmputs(*all, ((struct questions){ id, found >= 0 ? source : NULL,
					  .are_timed = found >= 0 && found & OPENER_HAS_JITDUMP }));
}

static bool changes_process(__u64 entry)
{
	return frame_tag(entry) == frame_tag(JIT_ENTRY_OF_PROCESS);
}

static void add_questions(struct jit_stacks *stacks, struct questions **all,
			  const struct jit_process *process)
{
	size_t length;

	for (uint32_t stack = 0; stack < process->stacks.count; stack++) {
		const __u64 *key = held_key(process, stack, &length);
		struct questions *questions = *all;

		for (size_t i = KEY_ENTRIES; i < length; i++) {
			uint32_t id = key[i];

			if (changes_process(key[i]) && hmgeti(*all, id) < 0)
				add_process(stacks, all, id);
			if (changes_process(key[i]))
				questions = hmgetp(*all, id);
			if (frame_tag(key[i]) == FRAME_JIT)
				add_question(questions, key[i], process->values[stack].times);
		}
	}
}

static void answer_questions(struct questions *questions, struct worker *worker,
			     struct profile *profile)
{
	const struct source *source = questions->source;
	const struct symbol_frame unnamed = { FRAME_NAME_UNKNOWN, "" };
	struct worker_file map = source ? source_worker_file(source) : (struct worker_file){};
	mapping_id mapping = profile_add_mapping(profile, MAPPING_JIT, "");
	struct symbol_answer answer;
	bool is_answered = source && !worker_symbolize_jit(worker, &map, questions->addresses,
							   questions->times, &answer);

	for (size_t i = 0; i < arrlenu(questions->addresses); i++) {
		const struct symbol_frame *symbol =
			is_answered ? answer.chains[i].frames : &unnamed;
		struct frame frame = { questions->addresses[i], mapping };

		symbol_frame_describe(symbol, profile, &frame);
		arrput(questions->frames, profile_add_frame(profile, &frame));
		arrput(questions->is_named, strcmp(symbol->name, FRAME_NAME_UNKNOWN) != 0);
	}
}

/* With a @copier, @profile is not the one that the held ids are of. */
static void add_to_profile(const struct jit_process *process, struct questions *all,
			   struct profile *profile, struct profile_copier *copier)
{
	AUTO_ARRFREE frame_id *frames = NULL;
	AUTO_FREE uint32_t *rows = xcalloc(process->stacks.count, sizeof(*rows));
	size_t length;

	for (uint32_t stack = 0; stack < process->stacks.count; stack++) {
		const __u64 *key = held_key(process, stack, &length);
		const struct held_values *values = &process->values[stack];
		label_set_id labels =
			copier ? profile_copy_label_set(copier, key[KEY_LABELS]) : key[KEY_LABELS];
		struct questions *questions = all;

		arrclear(frames);
		for (size_t i = KEY_ENTRIES; i < length; i++) {
			if (changes_process(key[i])) {
				uint32_t id = key[i];

				questions = hmgetp(all, id);
				continue;
			}
			if (frame_tag(key[i]) != FRAME_JIT) {
				arrput(frames,
				       copier ? profile_copy_frame(copier, key[i]) : key[i]);
				continue;
			}

			uint32_t number = add_question(questions, key[i], values->times);

			if (!(key[i] & JIT_ENTRY_REPLACES_LAST))
				arrput(frames, questions->frames[number]);
			else if (questions->is_named[number])
				arrlast(frames) = questions->frames[number];
		}
		rows[stack] =
			window_add_sample(profile, frames, labels, values->samples, values->weight);
	}
	timeline_copy(profile, process->timed, rows, NULL);
}

static void name_and_add(struct jit_stacks *stacks, const struct jit_process *process,
			 struct profile *profile, struct profile_copier *copier)
{
	const struct source *source = sources_find(stacks->sources, process->key);
	CLEANUP(questions_deinit) struct questions *all = NULL;

	hmputs(all, ((struct questions){ process->key, process->has_file ? source : NULL,
					 .are_timed = !process->lacks_jitdump }));
	add_questions(stacks, &all, process);
	map_for_each(questions, all)
		answer_questions(questions, stacks->worker, profile);
	if (source && opener_has_stalled(source->opener, source->id))
		profile_note_unread_file(profile, CAUSE_FILE_STALLED, MAPPING_JIT);
	add_to_profile(process, all, profile, copier);
}

static void release(struct jit_stacks *stacks, struct jit_process *process, struct profile *profile,
		    bool is_due)
{
	bool is_new = TAKE_LEAVING(process->is_new, false);

	if (!process->stacks.count && !is_new)
		return;

	int found = check_files(stacks, sources_find(stacks->sources, process->key));
	bool has_jitdump = found >= 0 && found & OPENER_HAS_JITDUMP;

	process->lacks_jitdump = !has_jitdump;
	process->has_file = found >= 0;
	sources_note_jitdump(stacks->sources, process->key, has_jitdump);
	is_due |= has_jitdump ? process->bytes > MOST_BYTES_HELD : found >= 0;
	if (!process->stacks.count || !is_due)
		return;

	name_and_add(stacks, process, profile, NULL);
	drop_stacks(stacks, process);
}

void jit_stacks_release(struct jit_stacks *stacks, struct profile *profile, bool all)
{
	map_for_each(process, stacks->processes)
		release(stacks, process, profile, all);
}

bool jit_stacks_are_held(const struct jit_stacks *stacks)
{
	map_for_each(process, stacks->processes) {
		if (process->stacks.count)
			return true;
	}
	return false;
}

void jit_stacks_preview(struct jit_stacks *stacks, const struct profile *profile,
			struct profile *copy)
{
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { copy, profile };

	map_for_each(process, stacks->processes) {
		if (process->stacks.count)
			name_and_add(stacks, process, copy, &copier);
	}
}

void jit_stacks_forget(struct jit_stacks *stacks, struct profile *profile, uint32_t id)
{
	struct jit_process *process = hmgetp_null(stacks->processes, id);

	if (!process)
		return;
	release(stacks, process, profile, true);
	drop_stacks(stacks, process);
	(void)hmdel(stacks->processes, id);
}
