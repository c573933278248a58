#include "graph/summary_sums.h"

#include "base/containers.h"

void sums_deinit(struct sums *sums)
{
	arrfree(sums->items);
	arrfree(sums->by_first);
	arrfree(sums->by_pair);
	interner_deinit(&sums->pairs);
}

/* NO_NAME wraps round to the first. */
static uint32_t slot_of(struct sum_key key)
{
	return key.first + 1;
}

uint32_t sums_find(const struct sums *sums, struct sum_key key)
{
	if (!key.second)
		return slot_of(key) < arrlenu(sums->by_first) ? sums->by_first[slot_of(key)] :
								INTERNER_MISSING;

	uint32_t pair = interner_find(&sums->pairs, &key, sizeof(key));

	return pair == INTERNER_MISSING ? pair : sums->by_pair[pair];
}

static uint32_t append_sum(struct sums *sums, struct sum_key key)
{
	uint32_t id = arrlenu(sums->items);

	arrput(sums->items, ((struct sum){ key, .id = id }));
	if (key.second) {
		interner_add(&sums->pairs, &key, sizeof(key));
		arrput(sums->by_pair, id);
		return id;
	}
	while (arrlenu(sums->by_first) <= slot_of(key))
		arrput(sums->by_first, INTERNER_MISSING);
	return sums->by_first[slot_of(key)] = id;
}

uint32_t sums_add(struct sums *sums, struct sum_key key, struct tally tally)
{
	uint32_t id = sums_find(sums, key);

	if (id == INTERNER_MISSING)
		id = append_sum(sums, key);
	tally_add(&sums->items[id].tally, tally);
	return id;
}

static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	return tally_compare(a->tally, b->tally) ?: (a->id > b->id) - (a->id < b->id);
}

void sums_keep_heaviest(struct sums *sums, size_t most)
{
	size_t count = arrlenu(sums->items);

	for (size_t kept = 0; kept < most && kept < count; kept++) {
		for (size_t i = kept + 1; i < count; i++) {
			struct sum sum = sums->items[i];

			if (compare_sums(&sum, &sums->items[kept]) < 0) {
				sums->items[i] = sums->items[kept];
				sums->items[kept] = sum;
			}
		}
	}
	if (count > most)
		arrsetlen(sums->items, most);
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
	qsort(values.items, arrlenu(values.items), sizeof(struct sum), compare_sums);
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
