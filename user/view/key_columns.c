#include "view/key_columns.h"

#include <string.h>

/* A longer value pushes the rest of its own line aside, not that of every line. */
#define WIDEST_COLUMN 48

void key_columns_fit(struct key_columns *columns, const struct display_name *const *cells)
{
	for (size_t key = 0; key + 1 < columns->keys->count; key++) {
		AUTO_FREE char *text =
			wording_cell(columns->keys->keys[key], cells[key], columns->full_names);
		int width = wording_width(text);

		columns->widths[key] = MAX(columns->widths[key], MIN(width, WIDEST_COLUMN));
	}
}

static void print_padded(const struct key_columns *columns, size_t key, const char *text, FILE *out)
{
	int width = MAX(columns->widths[key], (int)strlen(columns->keys->keys[key]->heading));
	int padding = width - wording_width(text);

	if (key + 1 == columns->keys->count)
		fprintf(out, "  %s\n", text);
	else
		fprintf(out, "  %s%*s", text, MAX(padding, 0), "");
}

void key_columns_print_headings(const struct key_columns *columns, FILE *out)
{
	for (size_t key = 0; key < columns->keys->count; key++)
		print_padded(columns, key, columns->keys->keys[key]->heading, out);
}

void key_columns_print(const struct key_columns *columns, const struct display_name *const *cells,
		       FILE *out)
{
	for (size_t key = 0; key < columns->keys->count; key++) {
		AUTO_FREE char *text =
			wording_cell(columns->keys->keys[key], cells[key], columns->full_names);

		print_padded(columns, key, text, out);
	}
}
