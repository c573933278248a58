#include "view/report_text.h"

#include <inttypes.h>

#include "base/containers.h"
#include "graph/drawn_trees.h"
#include "view/key_columns.h"
#include "view/tree_text.h"

#define LEVEL_INDENT 3
#define MOST_SELF_LINES 8

struct page {
	const struct terminal *terminal;
	const struct report *report;
	const struct text_options *options;
	struct key_columns columns;
	struct drawn_trees drawn;
};

static bool shows_weight(const struct page *page)
{
	return page->options->show_weight || page->report->selection->is_memory;
}

static void print_headings(const struct page *page)
{
	const struct report_options *options = &page->report->options;
	FILE *out = page->terminal->stream;

	fputs(options->rows.children ? "#\n# Children      Self" : "#\n# Overhead", out);
	if (page->options->show_count)
		fprintf(out, "%12s", "Samples");
	if (shows_weight(page))
		fprintf(out, "%15s", page->report->selection->is_memory ? "Size" : "Period");
	if (options->hierarchy) {
		for (size_t key = 0; key < options->rows.keys.count; key++)
			fprintf(out, "%s%s", key ? " / " : "  ",
				options->rows.keys.keys[key]->heading);
		fputc('\n', out);
	} else {
		key_columns_print_headings(&page->columns, out);
	}
	fputs("#\n", out);
}

static void print_share(const struct page *page, struct tally tally)
{
	double share = percent_of(tally.weight, page->report->selection->total.weight);

	terminal_print(page->terminal, wording_heat(share), "%9.2f%%", share);
}

static void print_row(const struct page *page, const struct report_line *line)
{
	const struct report_options *options = &page->report->options;
	const struct display_name *cells[MAX_SORT_KEYS];
	FILE *out = page->terminal->stream;

	fprintf(out, "%*s", (int)line->first_key * LEVEL_INDENT, "");
	if (options->rows.children)
		print_share(page, line->row->children);
	print_share(page, line->row->self);
	if (page->options->show_count)
		fprintf(out, " %11" PRId64, line->row->self.count);
	if (shows_weight(page)) {
		struct tally shown = page->report->selection->is_memory && options->rows.children ?
					     line->row->children :
					     line->row->self;
		AUTO_FREE char *weight = wording_weight(page->report->selection, shown.weight);

		fprintf(out, " %14s", weight);
	}
	histogram_cells(line->histogram, line->row, cells);
	if (options->hierarchy) {
		AUTO_FREE char *text =
			wording_cell(options->rows.keys.keys[line->first_key],
				     cells[line->first_key], page->options->full_names);

		fprintf(out, "  %s\n", text);
	} else {
		key_columns_print(&page->columns, cells, out);
	}
}

static void print_graph(struct page *page, const struct report_line *line)
{
	AUTO_CALL_TREE struct call_tree *tree = page->report->options.brief ?
							drawn_trees_next(&page->drawn, line) :
							report_line_tree(page->report, line);

	if (tree)
		tree_text_print(page->terminal, page->report, tree, page->options->full_names);
}

/* Sorted by Children, a long report buries the functions that do the work. */
static void print_most_self(const struct page *page)
{
	struct report_line *lines = report_lines_by_self(page->report);
	FILE *out = page->terminal->stream;

	fputs(lines ? "#\n# Most Self:\n" : "", out);
	for (size_t i = 0; i < MIN(arrlenu(lines), MOST_SELF_LINES); i++) {
		const struct display_name *cells[MAX_SORT_KEYS];

		fprintf(out, "%-10s", "#");
		print_share(page, lines[i].row->self);
		histogram_cells(lines[i].histogram, lines[i].row, cells);
		key_columns_print(&page->columns, cells, out);
	}
	arrfree(lines);
}

void report_text_print(const struct terminal *terminal, const struct report *report,
		       const struct text_options *options)
{
	struct page page = {
		terminal, report, options, { &report->options.rows.keys, options->full_names }
	};

	array_for_each(line, report->options.hierarchy ? NULL : report->lines) {
		const struct display_name *cells[MAX_SORT_KEYS];

		histogram_cells(line->histogram, line->row, cells);
		key_columns_fit(&page.columns, cells);
	}
	wording_print_summary(terminal, "", report->selection);
	if (!report->lines)
		return;
	if (report->abridged && report->options.rows.children)
		print_most_self(&page);
	print_headings(&page);
	page.drawn.report = report;
	for (size_t i = 0; i < arrlenu(report->lines) && !ferror(terminal->stream); i++) {
		print_row(&page, &report->lines[i]);
		print_graph(&page, &report->lines[i]);
	}
	drawn_trees_deinit(&page.drawn);
	if (report->options.brief)
		fprintf(terminal->stream,
			"#\n# Left out: what is under %g%% (%zu rows) and repeated trees. "
			"See all with --percent-limit 0.\n",
			report->options.percent_limit, report->hidden_rows);
}
