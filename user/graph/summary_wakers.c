#include "graph/summary_wakers.h"

#include <string.h>

#include "base/containers.h"
#include "graph/summary_sums.h"
#include "graph/waking_function.h"
#include "profile/labels.h"
#include "profile/wakers.h"

#define MOST_WAKERS 4

/* The waits of one function on one lock, or on none. */
struct group {
	struct summary_wakeup wakeup;
	/* By the display name of the waking function. */
	struct sums wakers;
	int64_t idle_weight;
	/* A thread ended some of them, or none has let go of the lock yet. */
	bool has_culprit;
};

static void add_sample(const struct stack_reader *reader, uint32_t sample, struct interner *keys,
		       struct group **groups)
{
	const struct selection *selection = reader->selection;
	struct name_table *names = selection->name_table;
	struct stack waker = selection_waker_stack(selection, sample);
	label_set_id labels = profile_sample(selection->profile, sample)->labels;
	const char *lock = label_text(selection->profile, labels, LABEL_LOCK);

	if ((!waker.depth && !*lock) || !selection_tally(selection, sample).weight)
		return;

	struct charge charge = charge_waiting(reader, sample);
	const display_name_id key[] = { charge.name,
					*lock ? name_table_add_text(names, lock) : NO_NAME };
	uint32_t id = interner_add(keys, key, sizeof(key));
	bool is_gil = !strcmp(lock, LOCK_NAME_GIL);

	if (id == arrlenu(*groups))
		arrput(*groups,
		       ((struct group){ { name_table_get(names, key[0]),
					  *lock ? name_table_get(names, key[1]) : NULL } }));

	struct group *group = &(*groups)[id];

	tally_add(&group->wakeup.tally, charge.tally);
	group->idle_weight += charge.wait == WAIT_IDLE && !is_gil ? charge.tally.weight : 0;
	if (!waker.depth) {
		group->has_culprit |= charge.wait == WAIT_FOR_LOCK || is_gil;
		return;
	}

	frame_id function = waker.frames[waking_function(selection->profile, reader->roles, waker)];

	group->has_culprit |= waker_is_thread(selection->profile, waker);
	sums_add(&group->wakers, (struct sum_key){ reader->functions[function] }, charge.tally);
}

static int compare_wakeups(const void *left, const void *right)
{
	const struct summary_wakeup *a = left, *b = right;

	return a->is_idle - b->is_idle			 ?:
		       tally_compare(a->tally, b->tally) ?:
							   display_name_compare(a->waiter, b->waiter);
}

static struct summary_wakeup finish_group(struct group *group, struct name_table *names)
{
	sums_keep_heaviest(&group->wakers, MOST_WAKERS);
	array_for_each(sum, group->wakers.items)
		arrput(group->wakeup.wakers,
		       ((struct summary_part){ name_table_get(names, sum->key.first),
					       .tally = sum->tally }));
	group->wakeup.is_idle = group->idle_weight > group->wakeup.tally.weight / 2;
	return group->wakeup;
}

struct summary_wakeup *summary_wakeups_create(const struct stack_reader *reader)
{
	const struct selection *selection = reader->selection;
	CLEANUP(interner_deinit) struct interner keys = {};
	AUTO_ARRFREE struct group *groups = NULL;
	struct summary_wakeup *wakeups = NULL;

	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++)
		add_sample(reader, sample, &keys, &groups);
	array_for_each(group, groups) {
		if (group->has_culprit)
			arrput(wakeups, finish_group(group, selection->name_table));
		sums_deinit(&group->wakers);
	}
	if (wakeups)
		qsort(wakeups, arrlenu(wakeups), sizeof(*wakeups), compare_wakeups);
	while (arrlenu(wakeups) > SUMMARY_MOST_PLACES) {
		struct summary_wakeup last = arrpop(wakeups);

		arrfree(last.wakers);
	}
	return wakeups;
}

void summary_wakeups_destroy(struct summary_wakeup *wakeups)
{
	array_for_each(wakeup, wakeups)
		arrfree(wakeup->wakers);
	arrfree(wakeups);
}
