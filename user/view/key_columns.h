/* The columns of a text table that hold the sort keys' values, lined up. */
#pragma once

#include "view/wording.h"

struct key_columns {
	const struct sort_keys *keys;
	bool full_names;
	int widths[MAX_SORT_KEYS];
};

/* @cells holds a display name for each key. Fit every row before printing any. */
void key_columns_fit(struct key_columns *columns, const struct display_name *const *cells);

/* Each of these ends its line. */
void key_columns_print_headings(const struct key_columns *columns, FILE *out);
void key_columns_print(const struct key_columns *columns, const struct display_name *const *cells,
		       FILE *out);
