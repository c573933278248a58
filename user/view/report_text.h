/* A report as text that looks like perf's. */
#pragma once

#include "graph/report.h"
#include "view/wording.h"

void report_text_print(const struct terminal *terminal, const struct report *report,
		       const struct text_options *options);
