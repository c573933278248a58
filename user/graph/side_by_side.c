#include "graph/side_by_side.h"

#include <fnmatch.h>

#include "base/containers.h"

/* With this many on each side, the ratio's standard error is under a third of it. */
#define FEWEST_IPC_SAMPLES 20

struct side_row {
	const struct histogram *histogram;
	const struct row *row;
	size_t side;
};

static int compare_keys(const void *left, const void *right)
{
	const struct side_row *a = left, *b = right;
	int order = 0;

	for (size_t key = 0; !order && key < a->histogram->options.keys.count; key++)
		order = display_name_compare(histogram_cell(a->histogram, a->row, key),
					     histogram_cell(b->histogram, b->row, key));
	return order;
}

static int compare_weights(const void *left, const void *right)
{
	const struct joined_row *a = left, *b = right;
	int order = 0;

	for (size_t side = 0; !order && side < MOST_SIDES; side++)
		order = tally_compare(a->children[side], b->children[side]) ?:
				tally_compare(b->self[side], a->self[side]);
	return order ?:
		       compare_keys(&(struct side_row){ a->histogram, a->row },
				    &(struct side_row){ b->histogram, b->row });
}

static bool is_shown(const struct side_by_side *table, const struct joined_row *row, double limit)
{
	for (size_t side = 0; side < table->count; side++) {
		if (percent_of(row->children[side].weight, table->selections[side]->total.weight) >=
		    limit)
			return true;
	}
	return false;
}

static void join(struct side_by_side *table, const struct side_row *sorted, size_t count,
		 double limit)
{
	for (size_t first = 0, next = 0; first < count; first = next) {
		struct joined_row joined = { sorted[first].histogram, sorted[first].row };

		for (; next < count && !compare_keys(&sorted[first], &sorted[next]); next++) {
			tally_add(&joined.children[sorted[next].side], sorted[next].row->children);
			tally_add(&joined.self[sorted[next].side], sorted[next].row->self);
		}
		if (is_shown(table, &joined, limit))
			arrput(table->rows, joined);
		else
			table->hidden_rows++;
	}
}

/* The names must agree in their PMU and modes, as in "cpu_core/cycles/u". */
static bool are_partners(const char *cycles, const char *instructions)
{
	const char *word = strstr(instructions, "instructions");

	if (fnmatch("?(*/)instructions?([:/]*)", instructions, FNM_EXTMATCH))
		return false;

	int length = (int)(word - instructions);
	const char *rest = word + strlen("instructions");
	AUTO_FREE char *usual = xasprintf("%.*scycles%s", length, instructions, rest);
	AUTO_FREE char *other = xasprintf("%.*scpu-cycles%s", length, instructions, rest);

	return !strcmp(cycles, usual) || !strcmp(cycles, other);
}

static void find_ipc_sides(struct side_by_side *table)
{
	table->cycles = table->instructions = -1;
	for (int cycles = 0; cycles < (int)table->count; cycles++) {
		for (int other = 0; other < (int)table->count && table->cycles < 0; other++) {
			if (are_partners(table->selections[cycles]->event,
					 table->selections[other]->event)) {
				table->cycles = cycles;
				table->instructions = other;
			}
		}
	}
}

void side_by_side_init(struct side_by_side *table, struct selection *const *selections,
		       size_t count, const struct histogram_options *options, double percent_limit)
{
	AUTO_ARRFREE struct side_row *all = NULL;

	*table = (struct side_by_side){ selections, count, *options };
	table->options.unsorted = true;
	find_ipc_sides(table);
	for (size_t side = 0; side < count; side++) {
		table->histograms[side] = histogram_create(selections[side], &table->options);
		array_for_each(row, table->histograms[side]->rows)
			arrput(all, ((struct side_row){ table->histograms[side], row, side }));
	}
	if (all)
		qsort(all, arrlenu(all), sizeof(*all), compare_keys);
	join(table, all, arrlenu(all), percent_limit);
	if (table->rows)
		qsort(table->rows, arrlenu(table->rows), sizeof(*table->rows), compare_weights);
}

void side_by_side_deinit(struct side_by_side *table)
{
	for (size_t side = 0; side < table->count; side++)
		histogram_destroy(table->histograms[side]);
	arrfree(table->rows);
}

static bool has_enough_samples(const struct side_by_side *table, const struct tally *tallies,
			       int side)
{
	return tallies[side].weight && (table->selections[side]->count_column < 0 ||
					tallies[side].count >= FEWEST_IPC_SAMPLES);
}

double side_by_side_ipc(const struct side_by_side *table, const struct tally *tallies)
{
	if (table->cycles < 0 || !has_enough_samples(table, tallies, table->cycles) ||
	    !has_enough_samples(table, tallies, table->instructions))
		return -1;
	return (double)tallies[table->instructions].weight / (double)tallies[table->cycles].weight;
}
