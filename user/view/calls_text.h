/* The merged call graph as text: each function between its callers and its callees. */
#pragma once

#include "graph/call_graph.h"
#include "view/wording.h"

/* Functions and edges under @percent_limit are only counted. */
void calls_text_print(const struct terminal *terminal, const struct call_graph *graph,
		      double percent_limit, bool full_names);
