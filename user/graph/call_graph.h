/* The merged call graph: each function once, with the edges from its callers and to its callees. */
#pragma once

#include "graph/selection.h"

#define AUTO_CALL_GRAPH CLEANUP(call_graph_destroy_indirect)

/* Counted once a sample, however often the stack has it. */
struct call_edge {
	const struct display_name *caller, *callee;
	struct tally tally;
};

struct graph_function {
	const struct display_name *display_name;
	struct tally total, self;
	/* It stands more than once in some stack, so its edges may add up to more than @total. */
	bool recursive;
	/* stb_ds arrays, heaviest first. */
	struct call_edge *callers, *callees;
};

struct call_graph {
	const struct selection *selection;
	/*
	 * An stb_ds array, heaviest first. A row filter leaves out functions, but not their edges.
	 */
	struct graph_function *functions;
	/* Private. */
	uint32_t *positions_plus_one;
};

/* Borrows @selection. */
struct call_graph *call_graph_create(const struct selection *selection);
void call_graph_destroy(struct call_graph *graph);

static inline void call_graph_destroy_indirect(struct call_graph **graph)
{
	call_graph_destroy(*graph);
}
