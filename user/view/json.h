/* Results as one JSON document, which docs/report.md specifies. Weights are exact. */
#pragma once

#include "graph/call_graph.h"
#include "graph/diff.h"
#include "graph/report.h"
#include "graph/side_by_side.h"

/* With @compact, one tree of all stacks takes the place of each row's own. */
void json_write_report(FILE *out, const struct report *report, bool compact);
void json_write_side_by_side(FILE *out, const struct side_by_side *table);
void json_write_calls(FILE *out, const struct call_graph *graph, double percent_limit);
void json_write_diff(FILE *out, const struct diff *diff);
