/* Results as one JSON document, which docs/report.md specifies. Weights are exact. */
#pragma once

#include "graph/report.h"

void json_write_report(FILE *out, const struct report *report);
