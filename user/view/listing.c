#include "view/listing.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"

#define CONTEXT_LINES 4
#define SHORTEST_GAP 8
#define HOTTEST_LINES 8
/* Up to this many lines with samples, the eye finds the hottest. */
#define FEW_SAMPLED_LINES 24

void listing_deinit(struct listing *listing)
{
	array_for_each(line, listing->lines) {
		free(line->figures);
		free(line->text);
	}
	arrfree(listing->lines);
	free(listing->title);
	free(listing->headings);
	*listing = (struct listing){};
}

struct listing_line *listing_add(struct listing *listing, enum colour colour, const char *format,
				 ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	arrput(listing->lines,
	       ((struct listing_line){ .text = text_printable(text), .colour = colour }));
	return &arrlast(listing->lines);
}

void listing_add_text(struct listing *listing, const char *text)
{
	while (*text) {
		int length = strcspn(text, "\n");

		listing_add(listing, COLOUR_NONE, "%.*s", length, text);
		text += length + !!text[length];
	}
}

static bool is_heavier(const struct listing_line *a, const struct listing_line *b)
{
	return a->weight > b->weight || (a->weight == b->weight && a < b);
}

const struct listing_line *listing_next_by_weight(const struct listing *listing,
						  const struct listing_line *from,
						  bool heaviest_first)
{
	const struct listing_line *best = NULL;

	array_for_each(line, listing->lines) {
		if (line->weight && line != from &&
		    (!from || is_heavier(from, line) == heaviest_first) &&
		    (!best || is_heavier(line, best) == heaviest_first))
			best = line;
	}
	return best;
}

static void print_hottest(const struct terminal *terminal, const struct listing *listing)
{
	const struct listing_line *hot = NULL;
	size_t sampled = 0;

	array_for_each(line, listing->lines)
		sampled += line->weight != 0;
	if (sampled <= FEW_SAMPLED_LINES)
		return;
	fputs("# Hottest, with a recursion counted at its innermost level:\n", terminal->stream);
	for (int i = 0; i < HOTTEST_LINES; i++) {
		hot = listing_next_by_weight(listing, hot, true);
		fprintf(terminal->stream, "#%s%s\n", hot->figures + 1, hot->text);
	}
	fputs("#\n", terminal->stream);
}

static void print_lines(const struct terminal *terminal, const struct listing *listing,
			size_t first, size_t end)
{
	for (size_t i = first; i < end && !ferror(terminal->stream); i++) {
		const struct listing_line *line = &listing->lines[i];

		terminal_print(terminal, line->figures_colour, "%-*s", listing->figures_width,
			       line->figures ?: "");
		terminal_print(terminal, line->colour, "%s", line->text);
		fputc('\n', terminal->stream);
	}
}

void listing_print(const struct terminal *terminal, const struct listing *listing, bool whole)
{
	size_t printed = 0;

	fprintf(terminal->stream, "#%s\n", listing->headings + 1);
	print_hottest(terminal, listing);
	for (size_t start = 0, end; !whole && start < arrlenu(listing->lines); start = end + 1) {
		for (end = start; end < arrlenu(listing->lines) && listing->lines[end].is_context;)
			end++;
		if (end - start < 2 * CONTEXT_LINES + SHORTEST_GAP)
			continue;
		print_lines(terminal, listing, printed, start + CONTEXT_LINES);
		printed = end - CONTEXT_LINES;
		terminal_print(terminal, COLOUR_DIM, "%*s... %zu lines without samples",
			       listing->figures_width, "", printed - start - CONTEXT_LINES);
		fputc('\n', terminal->stream);
	}
	print_lines(terminal, listing, printed, arrlenu(listing->lines));
}
