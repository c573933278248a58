/* Several sample types in columns of one table. */
#pragma once

#include "graph/side_by_side.h"
#include "view/wording.h"

void side_by_side_text_print(const struct terminal *terminal, const struct side_by_side *table,
			     const struct text_options *options);
