/* An annotation in words, for the pager and the TUI alike. */
#pragma once

#include "graph/annotation.h"
#include "graph/call_graph_option.h"
#include "view/sheet.h"

struct annotate_style {
	enum graph_value value;
	/* Percentages are of the total, not of the function's Children. */
	bool of_total;
	bool full_names;
};

struct sheet annotate_source_sheet(const struct annotation *annotation,
				   const struct annotate_style *style);
struct sheet annotate_code_sheet(const struct annotation *annotation,
				 const struct annotate_style *style);
