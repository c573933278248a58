/* One function's callers and callees, at a fraction of the cost of the whole call graph. */
#pragma once

#include "graph/call_graph.h"

/* The graph has no function but @function, which is of GRANULARITY_FUNCTION. */
struct call_graph *call_graph_around(const struct selection *selection,
				     const struct display_name *function);
