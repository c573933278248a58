#include "view/side_by_side_text.h"

#include <inttypes.h>

#include "base/containers.h"
#include "base/text.h"
#include "view/key_columns.h"

#define SHARE_WIDTH 10
#define COUNT_WIDTH 12
#define WEIGHT_WIDTH 15

struct page {
	const struct terminal *terminal;
	const struct side_by_side *table;
	const struct text_options *options;
	struct key_columns columns;
	/* Before each side's columns, where its name is wider than they are. */
	int margins[MOST_SIDES];
};

static void print_names(struct page *page)
{
	const struct side_by_side *table = page->table;
	int shares = SHARE_WIDTH * (1 + table->options.children);
	int width = shares + COUNT_WIDTH * page->options->show_count +
		    WEIGHT_WIDTH * page->options->show_weight;

	fputs("#\n#", page->terminal->stream);
	for (size_t side = 0; side < table->count; side++) {
		AUTO_FREE char *name = text_printable(table->selections[side]->event);

		page->margins[side] = MAX(wording_width(name) + 2 - width, 0);
		fprintf(page->terminal->stream, "%*s%s",
			page->margins[side] + width - wording_width(name), "", name);
	}
	if (table->cycles >= 0)
		fprintf(page->terminal->stream, "%*s", shares, "IPC");
	fputs("\n#", page->terminal->stream);
}

static void print_headings(const struct page *page)
{
	const struct side_by_side *table = page->table;
	const char *shares = table->options.children ? "  Children      Self" : "  Overhead";
	FILE *out = page->terminal->stream;

	for (size_t side = 0; side < table->count; side++) {
		fprintf(out, "%*s%s", page->margins[side], "", shares);
		if (page->options->show_count)
			fprintf(out, "%*s", COUNT_WIDTH, "Samples");
		if (page->options->show_weight)
			fprintf(out, "%*s", WEIGHT_WIDTH, "Period");
	}
	if (table->cycles >= 0)
		fputs(table->options.children ? shares : "      Self", out);
	key_columns_print_headings(&page->columns, out);
	fputs("#\n", out);
}

static void print_share(const struct page *page, size_t side, struct tally tally)
{
	double share = percent_of(tally.weight, page->table->selections[side]->total.weight);

	terminal_print(page->terminal, wording_heat(share), "%*.2f%%", SHARE_WIDTH - 1, share);
}

static void print_ipc(const struct page *page, const struct tally *tallies)
{
	double ipc = side_by_side_ipc(page->table, tallies);

	if (ipc < 0)
		fprintf(page->terminal->stream, "%*s", SHARE_WIDTH, "-");
	else
		fprintf(page->terminal->stream, "%*.2f", SHARE_WIDTH, ipc);
}

static void print_row(const struct page *page, const struct joined_row *row)
{
	const struct side_by_side *table = page->table;
	const struct display_name *cells[MAX_SORT_KEYS];
	FILE *out = page->terminal->stream;

	fputc(' ', out);
	for (size_t side = 0; side < table->count; side++) {
		AUTO_FREE char *weight =
			wording_weight(table->selections[side], row->self[side].weight);

		fprintf(out, "%*s", page->margins[side], "");
		if (table->options.children)
			print_share(page, side, row->children[side]);
		print_share(page, side, row->self[side]);
		if (page->options->show_count)
			fprintf(out, " %*" PRId64, COUNT_WIDTH - 1, row->self[side].count);
		if (page->options->show_weight)
			fprintf(out, " %*s", WEIGHT_WIDTH - 1, weight);
	}
	if (table->cycles >= 0 && table->options.children)
		print_ipc(page, row->children);
	if (table->cycles >= 0)
		print_ipc(page, row->self);
	histogram_cells(row->histogram, row->row, cells);
	key_columns_print(&page->columns, cells, out);
}

static void print_totals(const struct page *page)
{
	const struct side_by_side *table = page->table;
	struct tally totals[MOST_SIDES];

	for (size_t side = 0; side < table->count; side++) {
		wording_print_side_summary(page->terminal, table->selections[side]);
		totals[side] = table->selections[side]->kept;
	}
	if (side_by_side_ipc(table, totals) >= 0)
		fprintf(page->terminal->stream, "# Instructions per cycle (IPC): %.2f\n",
			side_by_side_ipc(table, totals));
}

void side_by_side_text_print(const struct terminal *terminal, const struct side_by_side *table,
			     const struct text_options *options)
{
	struct page page = {
		terminal, table, options, { &table->options.keys, options->full_names }
	};

	array_for_each(row, table->rows) {
		const struct display_name *cells[MAX_SORT_KEYS];

		histogram_cells(row->histogram, row->row, cells);
		key_columns_fit(&page.columns, cells);
	}
	print_totals(&page);
	print_names(&page);
	print_headings(&page);
	for (size_t i = 0; i < arrlenu(table->rows) && !ferror(terminal->stream); i++)
		print_row(&page, &table->rows[i]);
	if (table->hidden_rows)
		fprintf(terminal->stream,
			"#\n# Left out: %zu rows that are small in every type. See all with --percent-limit 0.\n",
			table->hidden_rows);
}
