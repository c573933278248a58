/* A call graph cut down to what one picture can show. */
#pragma once

#include "graph/call_graph.h"

struct pruned_edge {
	/* Positions in the pruned graph's functions. */
	uint32_t caller, callee;
	/* It passes through functions that were left out. */
	bool indirect;
	/* Counted once a sample. */
	struct tally tally;
};

struct pruned_graph {
	/* stb_ds arrays, heaviest first. */
	const struct graph_function **functions;
	struct pruned_edge *edges;
	size_t dropped_edges;
};

/*
 * Keeps the functions and edges of at least @least_percent, and each function's heaviest caller.
 * Of more than @most_functions, those that only pass weight along go first; 0 is any number.
 * Borrows @graph.
 */
void pruned_graph_init(struct pruned_graph *pruned, const struct call_graph *graph,
		       double least_percent, size_t most_functions);
void pruned_graph_deinit(struct pruned_graph *pruned);
