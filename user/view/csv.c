#include "view/csv.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

struct csv_line {
	FILE *out;
	const char *separator;
	bool started;
};

PRINTF_LIKE(2) static void write_field(struct csv_line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	/* A spreadsheet would run it as a formula, even in quotes. */
	char first = text[strspn(text, " ")];
	bool is_formula = first && strchr("=+-@", first);
	/* Spreadsheets also split at their own locale's separator. */
	const char *quote = strpbrk(text, "\",;") || strstr(text, line->separator) ? "\"" : "";

	fprintf(line->out, "%s%s%s", line->started ? line->separator : "", quote,
		is_formula ? "'" : "");
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', line->out);
		fputc(*at, line->out);
	}
	fputs(quote, line->out);
	line->started = true;
}

static void write_names(struct csv_line line, const struct histogram_options *rows,
			const struct text_options *options)
{
	if (rows->children)
		write_field(&line, "children");
	write_field(&line, rows->children ? "self" : "overhead");
	if (options->show_count)
		write_field(&line, "samples");
	if (options->show_weight)
		write_field(&line, "period");
	for (size_t key = 0; key < rows->keys.count; key++)
		write_field(&line, "%s", rows->keys.keys[key]->name);
	fputc('\n', line.out);
}

static void write_row(struct csv_line line, const struct report *report,
		      const struct report_line *entry, const struct text_options *options)
{
	int64_t total = report->selection->total.weight;
	const struct row *row = entry->row;

	if (report->options.rows.children)
		write_field(&line, "%.2f", percent_of(row->children.weight, total));
	write_field(&line, "%.2f", percent_of(row->self.weight, total));
	if (options->show_count)
		write_field(&line, "%" PRId64, row->self.count);
	if (options->show_weight)
		write_field(&line, "%" PRId64, row->self.weight);
	for (size_t key = 0; key < report->options.rows.keys.count; key++) {
		AUTO_FREE char *name = NULL;

		if (key < entry->histogram->options.keys.count)
			name = wording_name(histogram_cell(entry->histogram, row, key), true);
		write_field(&line, "%s", name ?: "");
	}
	fputc('\n', line.out);
}

void csv_write_report(FILE *out, const struct report *report, const struct text_options *options,
		      const char *separator)
{
	struct csv_line line = { out, separator };

	write_names(line, &report->options.rows, options);
	array_for_each(entry, report->lines)
		write_row(line, report, entry, options);
}

static void write_side_names(struct csv_line line, const struct side_by_side *table,
			     const struct text_options *options)
{
	const char *self = table->options.children ? "self" : "overhead";

	for (size_t side = 0; side < table->count; side++) {
		AUTO_FREE char *type = text_printable(table->selections[side]->event);

		if (table->options.children)
			write_field(&line, "children:%s", type);
		write_field(&line, "%s:%s", self, type);
		if (options->show_count)
			write_field(&line, "samples:%s", type);
		if (options->show_weight)
			write_field(&line, "period:%s", type);
	}
	if (table->cycles >= 0 && table->options.children)
		write_field(&line, "children:ipc");
	if (table->cycles >= 0)
		write_field(&line, "%s:ipc", self);
	for (size_t key = 0; key < table->options.keys.count; key++)
		write_field(&line, "%s", table->options.keys.keys[key]->name);
	fputc('\n', line.out);
}

static void write_ipc(struct csv_line *line, double ipc)
{
	if (ipc < 0)
		write_field(line, "%s", "");
	else
		write_field(line, "%.2f", ipc);
}

static void write_joined_row(struct csv_line line, const struct side_by_side *table,
			     const struct joined_row *row, const struct text_options *options)
{
	for (size_t side = 0; side < table->count; side++) {
		int64_t total = table->selections[side]->total.weight;

		if (table->options.children)
			write_field(&line, "%.2f", percent_of(row->children[side].weight, total));
		write_field(&line, "%.2f", percent_of(row->self[side].weight, total));
		if (options->show_count)
			write_field(&line, "%" PRId64, row->self[side].count);
		if (options->show_weight)
			write_field(&line, "%" PRId64, row->self[side].weight);
	}
	if (table->cycles >= 0 && table->options.children)
		write_ipc(&line, side_by_side_ipc(table, row->children));
	if (table->cycles >= 0)
		write_ipc(&line, side_by_side_ipc(table, row->self));
	for (size_t key = 0; key < table->options.keys.count; key++) {
		AUTO_FREE char *name =
			wording_name(histogram_cell(row->histogram, row->row, key), true);

		write_field(&line, "%s", name);
	}
	fputc('\n', line.out);
}

void csv_write_side_by_side(FILE *out, const struct side_by_side *table,
			    const struct text_options *options, const char *separator)
{
	struct csv_line line = { out, separator };

	write_side_names(line, table, options);
	array_for_each(row, table->rows)
		write_joined_row(line, table, row, options);
}
