/* A summary for scripts, as docs/summary.md specifies it. */
#pragma once

#include "graph/summary.h"

/* @arguments is as for summary_text_fill(). */
void summary_json_write(FILE *out, const struct summary *summary, const char *arguments);
