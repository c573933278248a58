#include "view/sheet.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"

#define CONTEXT_LINES 4
#define SHORTEST_GAP 8
#define HOTTEST_LINES 8
/* Up to this many lines with samples, the eye finds the hottest. */
#define FEW_SAMPLED_LINES 24

void sheet_deinit(struct sheet *sheet)
{
	array_for_each(line, sheet->lines) {
		free(line->figures);
		free(line->text);
	}
	arrfree(sheet->lines);
	free(sheet->title);
	free(sheet->headings);
	*sheet = (struct sheet){};
}

struct sheet_line *sheet_add(struct sheet *sheet, enum colour colour, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	arrput(sheet->lines,
	       ((struct sheet_line){ .text = text_printable(text), .colour = colour }));
	return &arrlast(sheet->lines);
}

void sheet_add_text(struct sheet *sheet, const char *text)
{
	while (*text) {
		int length = strcspn(text, "\n");

		sheet_add(sheet, COLOUR_NONE, "%.*s", length, text);
		text += length + !!text[length];
	}
}

static bool is_heavier(const struct sheet_line *a, const struct sheet_line *b)
{
	return a->weight > b->weight || (a->weight == b->weight && a < b);
}

const struct sheet_line *sheet_next_by_weight(const struct sheet *sheet,
					      const struct sheet_line *from, bool heaviest_first)
{
	const struct sheet_line *best = NULL;

	array_for_each(line, sheet->lines) {
		if (line->weight && line != from &&
		    (!from || is_heavier(from, line) == heaviest_first) &&
		    (!best || is_heavier(line, best) == heaviest_first))
			best = line;
	}
	return best;
}

static void print_hottest(const struct terminal *terminal, const struct sheet *sheet)
{
	const struct sheet_line *hot = NULL;
	size_t sampled = 0;

	array_for_each(line, sheet->lines)
		sampled += line->weight != 0;
	if (sampled <= FEW_SAMPLED_LINES)
		return;
	fputs("# Hottest, with a recursion counted at its innermost level:\n", terminal->stream);
	for (int i = 0; i < HOTTEST_LINES; i++) {
		hot = sheet_next_by_weight(sheet, hot, true);
		fprintf(terminal->stream, "#%s%s\n", hot->figures + 1, hot->text);
	}
	fputs("#\n", terminal->stream);
}

static void print_lines(const struct terminal *terminal, const struct sheet *sheet, size_t first,
			size_t end)
{
	for (size_t i = first; i < end && !ferror(terminal->stream); i++) {
		const struct sheet_line *line = &sheet->lines[i];

		terminal_print(terminal, line->figures_colour, "%-*s", sheet->figures_width,
			       line->figures ?: "");
		terminal_print(terminal, line->colour, "%s", line->text);
		fputc('\n', terminal->stream);
	}
}

void sheet_print(const struct terminal *terminal, const struct sheet *sheet, bool whole)
{
	size_t printed = 0;

	fprintf(terminal->stream, "#%s\n", sheet->headings + 1);
	print_hottest(terminal, sheet);
	for (size_t start = 0, end; !whole && start < arrlenu(sheet->lines); start = end + 1) {
		for (end = start; end < arrlenu(sheet->lines) && sheet->lines[end].idle;)
			end++;
		if (end - start < 2 * CONTEXT_LINES + SHORTEST_GAP)
			continue;
		print_lines(terminal, sheet, printed, start + CONTEXT_LINES);
		printed = end - CONTEXT_LINES;
		terminal_print(terminal, COLOUR_DIM, "%*s... %zu lines without samples",
			       sheet->figures_width, "", printed - start - CONTEXT_LINES);
		fputc('\n', terminal->stream);
	}
	print_lines(terminal, sheet, printed, arrlenu(sheet->lines));
}
