#include "runtime/ruby_names.h"

#include "base/containers.h"
#include "bpf/runtime/ruby_layout.h"
#include "runtime/code_text.h"

#define RANK_BITS 7
#define WORD_RANK_BITS 9
#define WORD_BITS 64

static uint64_t read_word_at(struct cursor *index, uint64_t word)
{
	struct cursor at = cursor_at(*index, word * sizeof(uint64_t));
	uint64_t value = cursor_read(&at, sizeof(uint64_t));

	index->failed |= at.failed;
	return value;
}

static uint32_t bit_field(uint64_t word, uint32_t number, uint32_t bits)
{
	return word >> (number * bits) & ((1U << bits) - 1);
}

/*
 * How many entries begin at or before @instruction, or 0. A block has that number for its start,
 * then for each of its words from there, and then the words.
 */
static uint32_t count_entries(struct cursor index, uint32_t instruction)
{
	if (instruction < RUBY_RANKED_INSTRUCTIONS)
		return bit_field(read_word_at(&index, instruction / RUBY_RANKS_IN_WORD),
				 instruction % RUBY_RANKS_IN_WORD, RANK_BITS);
	instruction -= RUBY_RANKED_INSTRUCTIONS;
	index = cursor_at(index, RUBY_RANKED_INSTRUCTIONS / RUBY_RANKS_IN_WORD * sizeof(uint64_t) +
					 (uint64_t)instruction / RUBY_BLOCK_INSTRUCTIONS *
						 RUBY_BLOCK_BYTES);

	uint32_t word = instruction % RUBY_BLOCK_INSTRUCTIONS / WORD_BITS;
	uint32_t count = read_word_at(&index, 0);

	count += word ? bit_field(read_word_at(&index, 1), word - 1, WORD_RANK_BITS) : 0;
	count += __builtin_popcountll(read_word_at(&index, 2 + word)
				      << (WORD_BITS - 1 - instruction % WORD_BITS));
	return index.failed ? 0 : count;
}

static uint32_t find_line(struct cursor lines, size_t index_size, uint32_t instruction)
{
	struct cursor index = { lines.next, MIN(index_size, lines.left) };
	uint64_t count = index_size ? count_entries(index, instruction) : 1;
	int32_t line =
		count ? cursor_peek(lines, index_size + (count - 1) * RUBY_LINE_ENTRY_SIZE, 4) : 0;

	return MAX(line, 0);
}

/* The class goes before the label's last word, as in "block in Shop#price". */
static char *qualified_name(struct cursor names, const struct ruby_code_header *header)
{
	AUTO_FREE char *class = code_text_to_utf8(
		(struct cursor){ names.next, MIN(header->class_size, names.left) }, 0);
	AUTO_FREE char *label = code_text_to_utf8(cursor_at(names, header->class_size), 0);

	if (header->kind == RUBY_COLLECTOR)
		return xstrdup("(garbage collection)");
	if (!label)
		return NULL;
	/* A name within an anonymous module has that module's address. "<compiled>" is eval's. */
	if (!class || *class == '#' || strstr(label, "<compiled>"))
		return xstrdup(label);

	const char *space = strrchr(label, ' '), *method = space ? space + 1 : label;

	return xasprintf("%.*s%s%c%s", (int)(method - label), label, class,
			 header->kind == RUBY_SINGLETON_METHOD ? '.' : '#', method);
}

void ruby_describe(const struct announced_code *code, uint32_t position,
		   struct code_function **chain)
{
	struct ruby_code_header header;

	if (code->name.left < sizeof(header))
		return;
	memcpy(&header, code->name.next, sizeof(header));

	struct code_function function = {
		qualified_name(cursor_at(code->name, sizeof(header)), &header),
		code_text_to_utf8(code->file, 0),
		.start_line = code->text.first_line,
	};

	if (position == CODE_POSITION_START)
		function.line = code->text.first_line;
	else if (position != CODE_POSITION_UNKNOWN)
		function.line = find_line(code->lines, header.index_size, position - 1);
	arrput(*chain, function);
}
