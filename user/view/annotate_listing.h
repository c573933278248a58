/* A function's annotated source or instructions, for `annotate` and the TUI alike. */
#pragma once

#include "graph/annotation.h"
#include "graph/call_graph_option.h"
#include "view/listing.h"

struct annotate_style {
	enum graph_value value;
	/* Percentages are of the total, not of the function's Children. */
	bool of_total;
	bool full_names;
};

struct listing annotate_source_listing(const struct annotation *annotation,
				       const struct annotate_style *style);
struct listing annotate_code_listing(const struct annotation *annotation,
				     const struct annotate_style *style);
