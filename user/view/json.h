/* Results as one JSON document, which docs/report.md specifies. Weights are exact. */
#pragma once

#include "graph/call_graph.h"
#include "graph/diff.h"
#include "graph/report.h"

void json_write_report(FILE *out, const struct report *report);
void json_write_calls(FILE *out, const struct call_graph *graph, double percent_limit);
void json_write_diff(FILE *out, const struct diff *diff);
