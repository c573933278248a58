#include "graph/call_graph.h"

#include "base/containers.h"
#include "graph/histogram.h"

static struct histogram *histogram_by(const struct selection *selection, const char *keys)
{
	struct histogram_options options = { .children = true };

	sort_keys_add(&options.keys, keys);
	return histogram_create(selection, &options);
}

/* NULL where the filter left it out. */
static struct graph_function *find_function(const struct call_graph *graph,
					    const struct display_name *display_name)
{
	uint32_t position = graph->positions_plus_one[display_name->id];

	return position ? &graph->functions[position - 1] : NULL;
}

struct call_graph *call_graph_create(const struct selection *selection)
{
	struct call_graph *graph = xcalloc(1, sizeof(*graph));
	AUTO_HISTOGRAM struct histogram *functions = histogram_by(selection, "sym");
	AUTO_HISTOGRAM struct histogram *edges = histogram_by(selection, "symbol_from,symbol_to");

	graph->selection = selection;
	graph->positions_plus_one =
		xcalloc(name_table_size(selection->name_table), sizeof(uint32_t));
	array_for_each(row, functions->rows) {
		struct graph_function function = { histogram_cell(functions, row, 0), row->children,
						   row->self, row->recursive };

		arrput(graph->functions, function);
		graph->positions_plus_one[function.display_name->id] = arrlenu(graph->functions);
	}
	array_for_each(row, edges->rows) {
		struct call_edge edge = { histogram_cell(edges, row, 0),
					  histogram_cell(edges, row, 1), row->children };
		struct graph_function *caller = find_function(graph, edge.caller);
		struct graph_function *callee = find_function(graph, edge.callee);

		if (caller)
			arrput(caller->callees, edge);
		if (callee)
			arrput(callee->callers, edge);
	}
	return graph;
}

void call_graph_destroy(struct call_graph *graph)
{
	if (!graph)
		return;
	array_for_each(function, graph->functions) {
		arrfree(function->callers);
		arrfree(function->callees);
	}
	arrfree(graph->functions);
	free(graph->positions_plus_one);
	free(graph);
}
