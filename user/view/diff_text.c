#include "view/diff_text.h"

#include "base/containers.h"
#include "view/key_columns.h"
#include "view/tree_text.h"

#define NOISE_MARK '~'
/* Deep paths share their start, and differ at the end that a screen cuts off. */
#define BRIEF_DEEPEST_PATH 12
#define BRIEF_PATH_END 8

static char *word_side(const struct diff *diff, const struct selection *side, struct tally tally)
{
	if (diff->comparison.absolute)
		return wording_weight(side, tally.weight);
	return xasprintf("%.2f%%", percent_of(tally.weight, side->total.weight));
}

static char *word_change(const struct diff *diff, const struct change *change)
{
	int64_t gain = change->after.weight - change->before.weight;

	if (!diff->comparison.absolute)
		return xasprintf("%+.2f%%", change->points);

	AUTO_FREE char *weight = wording_weight(diff->comparison.after, gain);

	return xasprintf("%s%s", gain < 0 ? "" : "+", weight);
}

static void print_change(const struct terminal *terminal, const struct diff *diff,
			 const struct change *change)
{
	AUTO_FREE char *text = word_change(diff, change);
	bool noise = change->within_noise && change->points != 0;
	enum colour colour = change->points > 0 ? COLOUR_RED : COLOUR_GREEN;

	terminal_print(terminal, noise || change->points == 0 ? COLOUR_DIM : colour, " %12s%c",
		       text, noise ? NOISE_MARK : ' ');
}

static void print_sides(const struct terminal *terminal, const struct diff *diff,
			const struct change *change)
{
	AUTO_FREE char *before = word_side(diff, diff->comparison.before, change->before);
	AUTO_FREE char *after = word_side(diff, diff->comparison.after, change->after);

	fprintf(terminal->stream, "%12s %12s", before, after);
	print_change(terminal, diff, change);
}

static void print_headings(FILE *out, const char *title)
{
	fprintf(out, "#\n# %s\n#%11s %12s %12s ", title, "Before", "After", "Change");
}

static void print_self_rows(const struct terminal *terminal, const struct diff *diff,
			    bool full_names)
{
	struct key_columns columns = { &diff->options.rows.keys, full_names };
	const struct display_name *cells[MAX_SORT_KEYS];

	array_for_each(row, diff->self_rows) {
		histogram_cells((*row)->histogram, (*row)->row, cells);
		key_columns_fit(&columns, cells);
	}
	print_headings(terminal->stream, "Largest changes of Self");
	key_columns_print_headings(&columns, terminal->stream);
	array_for_each(row, diff->self_rows) {
		print_sides(terminal, diff, &(*row)->self);
		histogram_cells((*row)->histogram, (*row)->row, cells);
		key_columns_print(&columns, cells, terminal->stream);
	}
}

static void print_rows(const struct terminal *terminal, const struct diff *diff, bool full_names)
{
	struct key_columns columns = { &diff->options.rows.keys, full_names };
	bool children = diff->options.rows.children;
	const struct display_name *cells[MAX_SORT_KEYS];

	for (size_t i = 0; i < diff->shown_rows; i++) {
		histogram_cells(diff->rows[i].histogram, diff->rows[i].row, cells);
		key_columns_fit(&columns, cells);
	}
	print_headings(terminal->stream, children ? "Rows, by Children" : "Rows, by Self");
	if (children)
		fprintf(terminal->stream, " %12s ", "Self change");
	key_columns_print_headings(&columns, terminal->stream);
	for (size_t i = 0; i < diff->shown_rows && !ferror(terminal->stream); i++) {
		const struct diff_row *row = &diff->rows[i];

		print_sides(terminal, diff, &row->children);
		if (children)
			print_change(terminal, diff, &row->self);
		histogram_cells(row->histogram, row->row, cells);
		key_columns_print(&columns, cells, terminal->stream);
	}
}

static void print_paths(const struct terminal *terminal, const struct diff *diff, bool full_names)
{
	print_headings(terminal->stream, "Call paths");
	fputs("  Path\n", terminal->stream);
	for (size_t i = 0; i < arrlenu(diff->paths) && !ferror(terminal->stream); i++) {
		const struct display_name **path =
			call_node_path(diff_node_either(&diff->paths[i]));

		print_sides(terminal, diff, &diff->paths[i].self);
		fputs("  ", terminal->stream);
		if (diff->options.brief && arrlenu(path) > BRIEF_DEEPEST_PATH) {
			size_t outer = arrlenu(path) - BRIEF_PATH_END;

			fprintf(terminal->stream, "[%zu frames];", outer);
			arrdeln(path, 0, outer);
		}
		tree_text_print_path(terminal->stream, path, ";", full_names);
		arrfree(path);
	}
}

void diff_text_print(const struct terminal *terminal, const struct diff *diff, bool full_names)
{
	FILE *out = terminal->stream;

	wording_print_summary(terminal, "Before: ", diff->comparison.before);
	wording_print_summary(terminal, "After:  ", diff->comparison.after);
	if (comparison_knows_noise(&diff->comparison))
		fprintf(out, "# %c marks a change within sampling noise (%d standard errors)\n",
			NOISE_MARK, NOISE_STANDARD_ERRORS);
	else
		fputs("# Without sample counts, sampling noise is unknown\n", out);
	if (diff->self_rows)
		print_self_rows(terminal, diff, full_names);
	if (diff->shown_rows)
		print_rows(terminal, diff, full_names);
	else
		fprintf(out, "#\n# No row changed%s.\n",
			diff->options.least_points > 0 ? " much" : "");
	if (diff->paths)
		print_paths(terminal, diff, full_names);
	if (diff->options.least_points > 0)
		fprintf(out, "#\n# Left out: changes under %g%%%s. --percent-limit 0 shows them.\n",
			diff->options.least_points,
			diff->has_more_paths ? ", and further paths" : "");
}
