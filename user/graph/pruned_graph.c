#include "graph/pruned_graph.h"

#include "base/containers.h"

#define EDGES_PER_FUNCTION 2

/* No padding: it is hashed as bytes. */
struct edge_key {
	uint32_t caller, callee, indirect;
};

static double heaviest(const struct call_edge *edges)
{
	array_for_each(edge, edges) {
		if (edge->caller != edge->callee)
			return (double)edge->tally.weight;
	}
	return 0;
}

/* The weight that ends, forks or joins at @function. It is 0 for a link in a chain. */
static double interest(const struct graph_function *function)
{
	return (double)function->self.weight + 2 * (double)function->total.weight -
	       heaviest(function->callers) - heaviest(function->callees);
}

/* The graph's own order, heaviest first. */
static int compare_places(const void *left, const void *right)
{
	const struct graph_function *const *a = left, *const *b = right;

	return (*a > *b) - (*a < *b);
}

static int compare_interest(const void *left, const void *right)
{
	const struct graph_function *const *a = left, *const *b = right;
	double ours = interest(*a), theirs = interest(*b);

	return (ours < theirs) - (ours > theirs) ?: compare_places(left, right);
}

static void choose_functions(struct pruned_graph *pruned, const struct call_graph *graph,
			     double least_percent, size_t most)
{
	array_for_each(function, graph->functions) {
		if (percent_of(function->total.weight, graph->selection->total.weight) >=
		    least_percent)
			arrput(pruned->functions, function);
	}
	if (!most || arrlenu(pruned->functions) <= most)
		return;
	qsort(pruned->functions, arrlenu(pruned->functions), sizeof(void *), compare_interest);
	arrsetlen(pruned->functions, most);
	qsort(pruned->functions, most, sizeof(void *), compare_places);
}

struct edge_counter {
	struct pruned_graph *pruned;
	struct interner keys;
	/* By edge, the last sample that was counted. */
	uint32_t *last_samples;
};

static void count_edge(struct edge_counter *counter, struct edge_key key, uint32_t sample,
		       struct tally tally)
{
	uint32_t id = interner_add(&counter->keys, &key, sizeof(key));

	if (id == arrlenu(counter->last_samples)) {
		arrput(counter->last_samples, sample);
		arrput(counter->pruned->edges,
		       ((struct pruned_edge){ key.caller, key.callee, key.indirect, tally }));
	} else if (counter->last_samples[id] != sample) {
		counter->last_samples[id] = sample;
		tally_add(&counter->pruned->edges[id].tally, tally);
	}
}

static void count_edges(struct pruned_graph *pruned, const struct selection *selection)
{
	const display_name_id *display_names =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	AUTO_FREE uint32_t *positions_plus_one =
		xcalloc(name_table_size(selection->name_table), sizeof(uint32_t));
	struct edge_counter counter = { pruned };

	for (size_t i = 0; i < arrlenu(pruned->functions); i++)
		positions_plus_one[pruned->functions[i]->display_name->id] = i + 1;
	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++) {
		struct tally tally = selection_tally(selection, sample);
		struct stack stack = selection_stack(selection, sample);
		uint32_t caller = 0;
		bool skipped = false;

		for (size_t i = 0; tally.weight && i < stack.depth; i++) {
			uint32_t callee = positions_plus_one[display_names[stack.frames[i]]];

			if (caller && callee)
				count_edge(&counter,
					   (struct edge_key){ caller - 1, callee - 1, skipped },
					   sample, tally);
			caller = callee ?: caller;
			skipped = !callee;
		}
	}
	interner_deinit(&counter.keys);
	arrfree(counter.last_samples);
}

static int compare_edges(const void *left, const void *right)
{
	const struct pruned_edge *a = left, *b = right;

	return tally_compare(a->tally, b->tally)    ?:
		       (int)(a->caller - b->caller) ?:
		       (int)(a->callee - b->callee) ?:
						      a->indirect - b->indirect;
}

static void prune_edges(struct pruned_graph *pruned, int64_t total, double least_percent,
			size_t most)
{
	AUTO_ARRFREE struct pruned_edge *all = TAKE(pruned->edges);
	AUTO_FREE bool *has_caller = xcalloc(arrlenu(pruned->functions), sizeof(bool));

	qsort(all, arrlenu(all), sizeof(*all), compare_edges);
	array_for_each(edge, all) {
		bool first = !has_caller[edge->callee] && edge->caller != edge->callee;

		has_caller[edge->callee] |= first;
		if (first || (percent_of(edge->tally.weight, total) >= least_percent &&
			      (!most || arrlenu(pruned->edges) < most)))
			arrput(pruned->edges, *edge);
	}
	pruned->dropped_edges = arrlenu(all) - arrlenu(pruned->edges);
}

void pruned_graph_init(struct pruned_graph *pruned, const struct call_graph *graph,
		       double least_percent, size_t most_functions)
{
	*pruned = (struct pruned_graph){};
	choose_functions(pruned, graph, least_percent, most_functions);
	count_edges(pruned, graph->selection);
	if (pruned->edges)
		prune_edges(pruned, graph->selection->total.weight, least_percent,
			    EDGES_PER_FUNCTION * most_functions);
}

void pruned_graph_deinit(struct pruned_graph *pruned)
{
	arrfree(pruned->functions);
	arrfree(pruned->edges);
}
