/* A comparison as text: rows, then call paths. */
#pragma once

#include "graph/diff.h"
#include "view/wording.h"

void diff_text_print(const struct terminal *terminal, const struct diff *diff, bool full_names);
