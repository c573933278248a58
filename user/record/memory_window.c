#include "record/memory_window.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "record/window.h"

_Static_assert(BYTES_PER_CHOSEN_PAGE == BLOCK_BYTES, "readers count chosen pages by it");

void memory_windows_deinit(struct memory_windows *windows)
{
	interner_deinit(&windows->holders);
	interner_deinit(&windows->exited);
}

void memory_window_add_labels(struct profile *profile, const struct count_key *key,
			      struct label **labels)
{
	const char *ending = key->state & PAGE_AT_OOM_KILL ? ENDED_BY_OOM_KILL : ENDED_BY_EXIT;

	label_add_text(profile, labels, LABEL_PAGE,
		       key->state & PAGE_OF_FILE ? PAGE_FILE : PAGE_ANONYMOUS);
	label_add_text(profile, labels, LABEL_ENDED,
		       key->state & (PAGE_AT_EXIT | PAGE_AT_OOM_KILL) ? ending : NULL);
	label_add_text(profile, labels, LABEL_HELD, key->state & PAGE_HELD ? LABEL_HELD : NULL);
}

void memory_window_add_losses(struct profile *profile, const struct memory_losses *losses)
{
	if (losses->full_bytes)
		profile_add_count(profile, COUNT_MEMORY_FULL, losses->full_bytes);
	if (losses->unplaced_bytes)
		profile_add_count(profile, COUNT_MEMORY_UNPLACED, losses->unplaced_bytes);
	if (losses->missed_events)
		profile_add_count(profile, COUNT_MEMORY_MISSED, losses->missed_events);
}

static label_set_id copy_lasting_labels(struct profile_copier *copier, label_set_id id)
{
	struct label_set set = profile_label_set(copier->from, id);
	const struct label *mark = profile_find_label(copier->from, id, LABEL_HELD);
	AUTO_ARRFREE struct label *labels = NULL;

	for (const struct label *label = set.labels; label < set.labels + set.count; label++) {
		struct label copy = {
			profile_add_string(copier->into, profile_string(copier->from, label->key)),
			profile_add_string(copier->into, profile_string(copier->from, label->text)),
			label->number,
		};

		if (label != mark)
			arrput(labels, copy);
	}
	return profile_add_label_set(copier->into, labels, arrlenu(labels));
}

/* Marks each pid of @before that is not among @holders. */
static void add_markers(struct profile *profile, const struct interner *before,
			const struct interner *holders)
{
	for (uint32_t i = 0; i < before->count; i++) {
		struct label pid = { profile_add_string(profile, LABEL_PID),
				     .number = *(const int64_t *)interner_key(before, i) };

		if (interner_find(holders, &pid.number, sizeof(pid.number)) != INTERNER_MISSING)
			continue;

		frame_id frame = profile_add_reserved_frame(profile, FRAME_NAME_NOTHING_HELD);

		profile_add_sample(profile, profile_add_stack(profile, &frame, 1),
				   profile_add_label_set(profile, &pid, 1));
	}
}

/*
 * Or, read with the windows before, a process that has ended or freed all would seem to hold on,
 * and a container's health checks would add up for ever.
 */
static void mark_emptied_processes(struct memory_windows *windows, struct profile *profile)
{
	CLEANUP(memory_windows_deinit)
	struct memory_windows before = TAKE_LEAVING(*windows, (struct memory_windows){});

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		label_set_id labels = profile_sample(profile, i)->labels;
		const struct label *pid = profile_find_label(profile, labels, LABEL_PID);
		const struct label *ended = profile_find_label(profile, labels, LABEL_ENDED);

		if (pid && profile_sample_values(profile, i)[profile->default_type] &&
		    (!ended || !strcmp(profile_string(profile, ended->text), ENDED_BY_EXIT)))
			interner_add(ended ? &windows->exited : &windows->holders, &pid->number,
				     sizeof(pid->number));
	}
	add_markers(profile, &before.holders, &windows->holders);
	if (windows->holders.count || windows->exited.count)
		add_markers(profile, &before.exited, &windows->holders);
	else
		windows->exited = TAKE_LEAVING(before.exited, windows->exited);
}

struct profile *memory_window_complete(struct memory_windows *windows, struct profile *profile)
{
	AUTO_PROFILE struct profile *original = profile;
	struct profile *copy = profile_create();
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { copy, original };

	profile_copy_header(copy, original);
	copy->default_type = profile_add_type(copy, SAMPLE_TYPE_HELD, UNIT_BYTES);
	copy->period_type = copy->types[copy->default_type];
	copy->period = BLOCK_BYTES;
	for (uint32_t i = 0; i < original->samples.count; i++) {
		const struct sample *sample = profile_sample(original, i);
		const int64_t *values = profile_sample_values(original, i);
		bool is_held = profile_find_label(original, sample->labels, LABEL_HELD);
		stack_id stack = profile_copy_stack(&copier, sample->stack);
		int64_t *sums = profile_add_sample(copy, stack,
						   copy_lasting_labels(&copier, sample->labels));

		sums[COLUMN_SAMPLES] += values[COLUMN_SAMPLES];
		sums[is_held ? copy->default_type : COLUMN_WEIGHT] += values[COLUMN_WEIGHT];
	}
	processes_copy(copy, original);
	mark_emptied_processes(windows, copy);
	return copy;
}
