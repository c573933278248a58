#include "graph/summary_sums.h"

#include "base/containers.h"

void sums_deinit(struct sums *sums)
{
	arrfree(sums->items);
	interner_deinit(&sums->keys);
}

uint32_t sums_add(struct sums *sums, struct sum_key key, struct tally tally)
{
	uint32_t id = interner_add(&sums->keys, &key, sizeof(key));

	if (id >= arrlenu(sums->items))
		arrput(sums->items, ((struct sum){ key, .id = id }));
	tally_add(&sums->items[id].tally, tally);
	return id;
}

static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	return tally_compare(a->tally, b->tally) ?: (a->id > b->id) - (a->id < b->id);
}

void sums_sort(struct sums *sums)
{
	if (sums->items)
		qsort(sums->items, arrlenu(sums->items), sizeof(struct sum), compare_sums);
}

struct summary_group *sums_group_by_label(const struct selection *selection,
					  const struct sums *label_sets, const char *key)
{
	AUTO_SUMS struct sums values = {};
	AUTO_SUMS struct sums processes = {};
	struct summary_group *groups = NULL;
	bool any = false;

	array_for_each(set, label_sets->items) {
		label_set_id labels = set->key.first;
		const struct label *pid = profile_find_label(selection->profile, labels, LABEL_PID);
		struct sum_key value = { name_table_add_label(selection->name_table, labels, key) };
		uint32_t id = sums_add(&values, value, set->tally);

		any = any || profile_find_label(selection->profile, labels, key);
		if (pid)
			sums_add(&processes, (struct sum_key){ id, pid->number }, set->tally);
	}
	if (!any)
		return NULL;

	AUTO_FREE uint32_t *counts = xcalloc(arrlenu(values.items) + 1, sizeof(*counts));

	array_for_each(process, processes.items)
		counts[process->key.first]++;
	sums_sort(&values);
	array_for_each(value, values.items)
		arrput(groups, ((struct summary_group){
				       name_table_get(selection->name_table, value->key.first),
				       value->tally, counts[value->id] }));
	return groups;
}

uint32_t sums_count_label(const struct profile *profile, const struct sums *label_sets,
			  const char *key)
{
	CLEANUP(interner_deinit) struct interner values = {};

	array_for_each(set, label_sets->items) {
		const struct label *label = profile_find_label(profile, set->key.first, key);

		if (label)
			interner_add(&values, &label->number, sizeof(label->number));
	}
	return values.count;
}
