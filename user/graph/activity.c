#include "graph/activity.h"

#include "base/containers.h"

struct group {
	struct activity_row row;
	uint32_t *samples;
};

/* So that the axis has round numbers. */
static int64_t round_width_ms(struct interval extent, size_t columns)
{
	static const int64_t digits[] = { 10, 12, 15, 20, 25, 30, 40, 50, 60, 80 };

	for (int64_t power = 1;; power *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(digits); i++) {
			int64_t width = digits[i] * power / 10;

			if (width * (int64_t)columns >= extent.end_ms - extent.start_ms)
				return width;
		}
	}
}

static int compare_groups(const void *left, const void *right)
{
	const struct activity_row *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return display_name_compare(a->command, b->command) ?:
							      (a->tid > b->tid) - (a->tid < b->tid);
}

static struct group *find_groups(const struct time_bins *bins, const uint32_t *samples,
				 bool by_thread)
{
	const struct selection *selection = bins->selection;
	CLEANUP(interner_deinit) struct interner keys = {};
	struct group *groups = NULL;

	array_for_each(sample, samples) {
		label_set_id labels = profile_sample(selection->profile, *sample)->labels;
		const struct label *tid = profile_find_label(selection->profile, labels, LABEL_TID);
		int64_t key[] = { name_table_add_label(selection->name_table, labels, LABEL_COMM),
				  by_thread && tid ? tid->number : 0 };
		uint32_t id = interner_add(&keys, key, sizeof(key));

		if (id == arrlenu(groups))
			arrput(groups,
			       ((struct group){ { name_table_get(selection->name_table, key[0]),
						  key[1] } }));
		groups[id].row.weight += bins->weights[*sample];
		arrput(groups[id].samples, *sample);
	}
	if (groups)
		qsort(groups, arrlenu(groups), sizeof(*groups), compare_groups);
	return groups;
}

static void free_groups(struct group **groups)
{
	array_for_each(group, *groups)
		arrfree(group->samples);
	arrfree(*groups);
}

static struct activity_row row_of(const struct time_bins *bins, const uint32_t *samples)
{
	struct activity_row row = { .weights = time_bins_sum(bins, samples, 1) };

	array_for_each(sample, samples)
		row.weight += bins->weights[*sample];
	return row;
}

void activity_init(struct activity *activity, const struct selection *selection, size_t columns,
		   size_t most_rows, bool by_thread)
{
	struct time_bins *bins = &activity->bins;

	*activity = (struct activity){ .is_of_waits = profile_find_type(selection->profile,
									SAMPLE_TYPE_OFF_CPU) >= 0 };
	time_bins_init(bins, selection, columns,
		       round_width_ms(timeline_extent(selection->profile), columns));

	AUTO_ARRFREE uint32_t *samples =
		time_bins_samples(bins, activity->is_of_waits ? ~0U : 1U << THREAD_RUNNING);
	CLEANUP(free_groups) struct group *groups = find_groups(bins, samples, by_thread);
	AUTO_ARRFREE uint32_t *others = NULL;

	if (arrlen(groups) == 1) {
		free_groups(&groups);
		groups = find_groups(bins, samples, true);
	}
	activity->all = row_of(bins, samples);
	array_for_each(group, groups) {
		if (arrlenu(groups) <= most_rows || arrlenu(activity->rows) + 1 < most_rows) {
			group->row.weights = time_bins_sum(bins, group->samples, 1);
			arrput(activity->rows, group->row);
			continue;
		}
		array_for_each(sample, group->samples)
			arrput(others, *sample);
	}
	if (others)
		arrput(activity->rows, row_of(bins, others));
}

void activity_deinit(struct activity *activity)
{
	array_for_each(row, activity->rows)
		free(row->weights);
	arrfree(activity->rows);
	free(activity->all.weights);
	time_bins_deinit(&activity->bins);
}
