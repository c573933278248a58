#include "view/report_text.h"

#include <inttypes.h>

#include "base/containers.h"
#include "view/key_columns.h"
#include "view/tree_text.h"

#define LEVEL_INDENT 3

struct page {
	const struct terminal *terminal;
	const struct report *report;
	const struct text_options *options;
	struct key_columns columns;
};

static void print_headings(const struct page *page)
{
	const struct report_options *options = &page->report->options;
	FILE *out = page->terminal->stream;

	fputs(options->rows.children ? "#\n# Children      Self" : "#\n# Overhead", out);
	if (page->options->show_count)
		fprintf(out, "%12s", "Samples");
	if (page->options->show_weight)
		fprintf(out, "%15s", "Period");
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
	const struct term *cells[MAX_SORT_KEYS];
	FILE *out = page->terminal->stream;

	fprintf(out, "%*s", (int)line->first_key * LEVEL_INDENT, "");
	if (options->rows.children)
		print_share(page, line->row->children);
	print_share(page, line->row->self);
	if (page->options->show_count)
		fprintf(out, " %11" PRId64, line->row->self.count);
	if (page->options->show_weight) {
		AUTO_FREE char *weight =
			wording_weight(page->report->selection, line->row->self.weight);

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

/* Whether the tree would show no function but the row's own. */
static bool says_nothing_new(const struct report *report, struct call_tree *tree)
{
	struct call_nodes first = call_tree_children(tree, call_tree_root(tree));

	if (first.count != 1 || sort_keys_find(&report->options.rows.keys, "sym") < 0)
		return false;

	struct branch *branches = pruned_branches(tree, first.nodes, &report->pruning);
	bool shows_more = false;

	array_for_each(branch, branches)
		shows_more |= branch->kind == BRANCH_NODE;
	arrfree(branches);
	return !shows_more;
}

static void print_graph(const struct page *page, const struct report_line *line)
{
	AUTO_CALL_TREE struct call_tree *tree = report_line_tree(page->report, line);

	if (!tree)
		return;
	if (page->options->brief && (report_line_passes_to(page->report, line, tree) ||
				     says_nothing_new(page->report, tree)))
		return;
	tree_text_print(page->terminal, page->report, tree, page->options->full_names);
}

void report_text_print(const struct terminal *terminal, const struct report *report,
		       const struct text_options *options)
{
	struct page page = {
		terminal, report, options, { &report->options.rows.keys, options->full_names }
	};

	array_for_each(line, report->options.hierarchy ? NULL : report->lines) {
		const struct term *cells[MAX_SORT_KEYS];

		histogram_cells(line->histogram, line->row, cells);
		key_columns_fit(&page.columns, cells);
	}
	wording_print_summary(terminal, "", report->selection);
	if (!report->lines)
		return;
	print_headings(&page);
	array_for_each(line, report->lines) {
		if (ferror(terminal->stream))
			return;
		print_row(&page, line);
		print_graph(&page, line);
	}
	if (options->brief)
		fprintf(terminal->stream,
			"#\n# Left out: %zu rows and all branches under %g%%, and repeated trees. "
			"--percent-limit 0 shows them.\n",
			report->hidden_rows, report->options.percent_limit);
}
