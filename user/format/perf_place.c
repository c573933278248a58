#include <ctype.h>

#include "base/memory.h"
#include "format/perf_line.h"

#define INLINED_MARK " (inlined)"

/* Takes a final "+0x1f" off @text. */
static bool remove_offset(struct span *text, uint64_t *offset)
{
	const char *plus = span_find_last(*text, '+');

	if (!plus || !span_starts_with((struct span){ plus, text->end }, "+0x") ||
	    !span_hexadecimal((struct span){ plus + strlen("+0x"), text->end }, offset))
		return false;
	text->end = plus;
	return true;
}

/* The bracket that the last character of @text closes, or NULL. */
static const char *find_opening_bracket(struct span text)
{
	size_t depth = 0;

	if (!span_ends_with(text, ")"))
		return NULL;
	for (const char *c = text.end; c-- > text.start;) {
		depth += *c == ')';
		if (*c == '(' && !--depth)
			return c;
	}
	return NULL;
}

/* The bracket before the file that ends a frame, or NULL. A path's own need not be balanced. */
static const char *find_file_bracket(struct span text)
{
	const char *bracket = find_opening_bracket(text);

	/* Without a blank before them, brackets hold a function's parameters. */
	if (bracket && !isblank(bracket[-1]))
		bracket = NULL;
	if ((bracket && strchr("/[", bracket[1])) || !span_ends_with(text, ")") ||
	    span_ends_with(text, INLINED_MARK))
		return bracket;
	for (const char *c = text.end - 1; c-- > text.start;) {
		if (c[0] == '(' && c[1] == '/' && isblank(c[-1]))
			return c;
		/* What is before the offset is the symbol. */
		if (span_starts_with((struct span){ c, text.end }, ")+0x"))
			break;
	}
	return bracket;
}

static void split_at_bracket(struct span text, const char *bracket, struct perf_place *place)
{
	uint64_t symbol_offset;

	place->symbol = span_trim((struct span){ text.start, bracket ?: text.end });
	remove_offset(&place->symbol, &symbol_offset);
	if (!bracket)
		return;
	place->file = (struct span){ bracket + 1, text.end - 1 };
	/* -F +dsoff gives the offset in the file, which is the address that we keep. */
	remove_offset(&place->file, &place->address);
	place->inlined = span_is(place->file, "inlined");
	if (place->inlined)
		place->file.end = place->file.start;
}

bool perf_parse_frame(struct span line, struct perf_place *place)
{
	struct span address = span_first_word(line);

	*place = (struct perf_place){};
	if (!span_hexadecimal(address, &place->address))
		return false;

	struct span text = span_trim(span_after(line, address));

	split_at_bracket(text, find_file_bracket(text), place);
	return true;
}

/* Drops what -F can add after the sampled address: registers, instruction bytes, page sizes. */
static struct span without_trailing_fields(struct span text)
{
	static const char *const marks[] = { " ABI:", " ilen:", " insn:", "\t IPC:" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		text.end = span_find(text, marks[i]) ?: text.end;

	const char *bracket = span_find_last(text, ')');

	if (bracket && (span_find(text, " (/") || span_find(text, " ([")))
		text.end = bracket + 1;
	return text;
}

bool perf_parse_sampled_place(struct span rest, struct perf_place *place)
{
	rest = without_trailing_fields(rest);

	/* A data address or a weight may come first, in the same shape; so may a payload. */
	struct span word = span_first_word(rest), address = {};
	bool has_payload = !span_hexadecimal(word, &(uint64_t){ 0 });

	if (!has_payload)
		address = word;
	for (struct span next; span_size(word); word = next) {
		next = span_first_word(span_after(rest, word));
		if (perf_is_address_column(rest, word) && (!has_payload || span_size(next)))
			address = word;
	}
	return address.start && perf_parse_frame((struct span){ address.start, rest.end }, place);
}

bool perf_parse_source_line(struct span line, struct perf_source_line *source)
{
	const char *discriminator = span_find(line, " (discriminator ");

	line = span_trim(without_trailing_fields(line));
	*source = (struct perf_source_line){ .inlined = span_ends_with(line, INLINED_MARK) };
	if (source->inlined)
		line.end -= strlen(INLINED_MARK);
	if (discriminator > line.start && discriminator < line.end)
		line.end = discriminator;

	const char *colon = span_find_last(line, ':');
	uint64_t offset;

	if (colon && span_decimal((struct span){ colon + 1, line.end }, &source->line)) {
		if (!span_starts_with(line, "??:"))
			source->file = (struct span){ line.start, colon };
		return true;
	}

	/* Where it finds no line, perf prints "libc.so[27249]", "main+17" or "??:?". */
	const char *plus = span_find_last(line, '+');

	return span_ends_with(line, "]") || span_ends_with(line, ":?") ||
	       (plus && span_decimal((struct span){ plus + 1, line.end }, &offset));
}

/* Finds the "/P/-/-/" that follows a branch's two ends: prediction, transaction and abort. */
static struct span find_branch_flags(struct span text)
{
	for (const char *c = text.start; c < text.end; c++) {
		if (*c != '/' || !c[1] || !strchr("PM-", c[1]))
			continue;

		struct span tail = { c + 2 + (c[2] == 'N'), text.end };

		if (tail.start < tail.end &&
		    (span_starts_with(tail, "/-/-/") || span_starts_with(tail, "/X/-/") ||
		     span_starts_with(tail, "/-/A/") || span_starts_with(tail, "/X/A/")))
			return (struct span){ c, span_first_word(tail).end };
	}
	return (struct span){};
}

/* One end of a branch is "0x4011a0" or "name+0x1f", then perhaps "(file)". */
static struct perf_place parse_branch_end(struct span text)
{
	struct perf_place place = {};

	split_at_bracket(text, find_opening_bracket(text), &place);

	struct span symbol = place.symbol;
	uint64_t address;

	if (span_starts_with(symbol, "0x") &&
	    span_hexadecimal((struct span){ symbol.start + 2, symbol.end }, &address)) {
		place.address = place.address ?: address;
		place.symbol.end = symbol.start;
	}
	return place;
}

/*
 * The slash between a branch's ends, the last of which ends @text. Paths and a JIT's names have
 * slashes too, but not after an address, an offset or a closing bracket.
 */
static const char *find_branch_middle(struct span text)
{
	long depth = 0;

	for (const char *c = text.end; c-- > text.start;) {
		depth += (*c == ')') - (*c == '(');
		if (*c != '/' || depth)
			continue;

		struct span lead = { text.start, c };

		if (span_ends_with(lead, ")") || span_ends_with(lead, "]"))
			return c;
		while (lead.end > lead.start && isxdigit(lead.end[-1]))
			lead.end--;
		if (span_ends_with(lead, "0x"))
			return c;
	}
	return span_find_last(text, '/');
}

/* Where the name that ends @text starts. Blanks within brackets are part of it. */
static const char *find_name_start(struct span text)
{
	long depth = 0;

	for (const char *c = text.end; c-- > text.start;) {
		if (depth <= 0 && isblank(*c))
			return c + 1;
		depth += (*c == ')' || *c == '>') - (*c == '(' || *c == '<');
	}
	return depth ? span_last_word(text).start : text.start;
}

/* The end of the " (/bin/app)" after a sampled address, or NULL. */
static const char *find_sampled_file_end(struct span text)
{
	const char *start = span_find(text, " (/") ?: span_find(text, " ([");
	long depth = 0;

	for (const char *c = start; start && c < text.end; c++) {
		depth += (*c == '(') - (*c == ')');
		if (*c == ')' && !depth)
			return c + 1;
	}
	return NULL;
}

struct span perf_split_branches(struct span *line)
{
	struct span flags = find_branch_flags(*line);
	const char *middle = flags.start ? find_branch_middle(span_before(*line, flags)) : NULL;

	if (!middle)
		return (struct span){};

	/* -F brstacksym puts no blank before the first name. */
	struct span lead = { line->start, middle };
	const char *start = find_sampled_file_end(lead);

	if (!start || span_find(lead, " ABI:"))
		start = find_name_start(lead);

	struct span branches = { start, line->end };

	line->end = start;
	return branches;
}

bool perf_next_branch(struct span *branches, struct perf_branch *branch)
{
	struct span flags = find_branch_flags(*branches);

	if (!flags.start)
		return false;

	struct span ends = span_trim(span_before(*branches, flags));
	const char *middle = find_branch_middle(ends);

	*branch = (struct perf_branch){ .taken = middle && flags.start[2] != 'N' };
	if (middle) {
		branch->from = parse_branch_end((struct span){ ends.start, middle });
		branch->to = parse_branch_end((struct span){ middle + 1, ends.end });
	}
	*branches = span_after(*branches, flags);
	return true;
}
