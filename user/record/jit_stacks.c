#include "record/jit_stacks.h"

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/quality.h"
#include "record/frame_names.h"
#include "record/window.h"

struct held_values {
	uint64_t samples;
	uint64_t weight;
};

struct jit_process {
	uint32_t key;
	/* A key is the label set, then the entries. */
	struct interner stacks;
	struct held_values *values;
};

static void process_deinit(struct jit_process *process)
{
	interner_deinit(&process->stacks);
	arrfree(process->values);
}

void jit_stacks_deinit(struct jit_stacks *stacks)
{
	map_for_each(process, stacks->processes)
		process_deinit(process);
	hmfree(stacks->processes);
}

void jit_stacks_hold(struct jit_stacks *stacks, uint32_t id, label_set_id labels,
		     const __u64 *entries, size_t depth, const struct count *count)
{
	AUTO_FREE __u64 *key = xcalloc(depth + 1, sizeof(*key));

	if (hmgeti(stacks->processes, id) < 0)
		hmputs(stacks->processes, ((struct jit_process){ .key = id }));
	key[0] = labels;
	memcpy(key + 1, entries, depth * sizeof(*entries));

	struct jit_process *process = hmgetp(stacks->processes, id);
	uint32_t stack = interner_add(&process->stacks, key, (depth + 1) * sizeof(*key));

	if (stack == arrlenu(process->values))
		arrput(process->values, (struct held_values){});
	process->values[stack].samples += count->samples;
	process->values[stack].weight += count->weight;
}

static bool has_map(struct jit_stacks *stacks, const struct source *source)
{
	int found = source ? opener_check(source->opener, source->id) : -1;

	if (found == OPENER_REPLACED)
		worker_forget(stacks->worker, source->id);
	return found >= 0;
}

static const __u64 *held_key(const struct jit_process *process, uint32_t stack, size_t *length)
{
	*length = interner_key_size(&process->stacks, stack) / sizeof(__u64);
	return interner_key(&process->stacks, stack);
}

static void add_to_profile(struct jit_process *process, struct frame_names *names)
{
	AUTO_ARRFREE frame_id *frames = NULL;
	size_t length;

	for (uint32_t stack = 0; stack < process->stacks.count; stack++) {
		const __u64 *key = held_key(process, stack, &length);

		arrclear(frames);
		for (size_t i = 1; i < length; i++) {
			if (frame_tag(key[i]) == FRAME_JIT)
				frame_names_append(names, key[i], &frames);
			else
				arrput(frames, key[i]);
		}
		window_add_sample(names->profile, frames, key[0], process->values[stack].samples,
				  process->values[stack].weight);
	}
}

static void release(struct jit_stacks *stacks, struct jit_process *process, struct profile *profile,
		    bool even_unnamed)
{
	if (!process->stacks.count)
		return;

	const struct source *source = sources_find(stacks->sources, process->key);
	bool is_named = has_map(stacks, source);

	if (!is_named && !even_unnamed)
		return;

	CLEANUP(frame_names_deinit)
	struct frame_names names = { profile, stacks->sources, stacks->worker };
	struct worker_file map = is_named ? source_worker_file(source) : (struct worker_file){};
	size_t length;

	for (uint32_t stack = 0; stack < process->stacks.count; stack++) {
		const __u64 *key = held_key(process, stack, &length);

		for (size_t i = 1; i < length; i++) {
			if (frame_tag(key[i]) == FRAME_JIT)
				frame_names_want(&names, key[i]);
		}
	}
	frame_names_resolve(&names, is_named ? &map : NULL);
	if (source && opener_has_stalled(source->opener, source->id))
		profile_note_unread_file(profile, CAUSE_FILE_STALLED, MAPPING_JIT);
	add_to_profile(process, &names);
	interner_deinit(&process->stacks);
	arrfree(process->values);
}

void jit_stacks_release(struct jit_stacks *stacks, struct profile *profile, bool all)
{
	map_for_each(process, stacks->processes)
		release(stacks, process, profile, all);
}

void jit_stacks_forget(struct jit_stacks *stacks, struct profile *profile, uint32_t id)
{
	struct jit_process *process = hmgetp_null(stacks->processes, id);

	if (!process)
		return;
	release(stacks, process, profile, true);
	process_deinit(process);
	(void)hmdel(stacks->processes, id);
}
