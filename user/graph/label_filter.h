/* The part of a filter that looks at a sample's labels. */
#pragma once

#include "graph/filter.h"

bool filter_keeps_labels(const struct filter *filter, const struct profile *profile,
			 label_set_id set);

/* Whether @text is in the stb_ds array @list. */
bool is_listed(char **list, const char *text);
