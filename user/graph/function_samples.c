#include "graph/function_samples.h"

#include <xxhash.h>

#include "base/containers.h"

static void add_sample(struct sample_set *set, uint32_t sample, double weight)
{
	/* A recursive function is in a stack several times. */
	if (set->samples && arrlast(set->samples) == sample)
		return;
	arrput(set->samples, sample);
	set->weight += weight;
}

static int compare_weights(const void *left, const void *right)
{
	const struct sample_set *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->samples[0] > b->samples[0]) - (a->samples[0] < b->samples[0]);
}

struct sample_set *function_samples_create(const struct time_bins *bins, const uint32_t *samples,
					   double least_weight)
{
	const struct selection *selection = bins->selection;
	const display_name_id *names =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	size_t count = name_table_size(selection->name_table);
	AUTO_FREE struct sample_set *self = xcalloc(2 * count, sizeof(*self));
	struct sample_set *inclusive = self + count, *sets = NULL;
	CLEANUP(interner_deinit) struct interner seen = {};

	array_for_each(sample, samples) {
		struct stack stack = selection_stack(selection, *sample);

		add_sample(&self[names[stack.frames[stack.depth - 1]]], *sample,
			   bins->weights[*sample]);
		for (size_t i = 0; i < stack.depth; i++)
			add_sample(&inclusive[names[stack.frames[i]]], *sample,
				   bins->weights[*sample]);
	}
	for (struct sample_set *set = self; set < self + 2 * count; set++) {
		uint64_t hash = XXH3_64bits(set->samples, arrlenu(set->samples) * sizeof(uint32_t));
		uint32_t known = seen.count;

		set->is_self = set < inclusive;
		if (set->samples && set->weight >= least_weight &&
		    interner_add(&seen, &hash, sizeof(hash)) == known)
			arrput(sets, *set);
		else
			arrfree(set->samples);
	}
	if (sets)
		qsort(sets, arrlenu(sets), sizeof(*sets), compare_weights);
	return sets;
}

void function_samples_destroy(struct sample_set *sets)
{
	array_for_each(set, sets)
		arrfree(set->samples);
	arrfree(sets);
}
