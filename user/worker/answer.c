#include "worker/answer.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "binary/elf_file.h"
#include "symbol/demangle.h"
#include "worker/channel.h"

#define WORDS_PER_FRAME 8
#define LONGEST_STRING 16384
#define DEEPEST_CHAIN 512
#define GREATEST_LINE INT32_MAX

/* Followed by the words, then the text. Strings are offsets in the text. */
struct answer_header {
	uint32_t word_count;
	uint32_t build_id;
	uint32_t code_layout;
};

enum text_form {
	AS_GIVEN,
	AS_NAME,
	AS_SIGNATURE,
	TEXT_FORMS,
};

/* 0 until that form is added. */
struct text_offsets {
	uint32_t plus_one[TEXT_FORMS];
};

static uint32_t add_text(struct answer_packer *packer, const char *given, enum text_form form)
{
	/* The text begins with the empty string. */
	if (!packer->text)
		arrput(packer->text, '\0');
	if (!*given)
		return 0;

	uint32_t id = interner_add(&packer->given, given, strlen(given));

	if (id == arrlenu(packer->text_offsets))
		arrput(packer->text_offsets, (struct text_offsets){});

	uint32_t *offset_plus_one = &packer->text_offsets[id].plus_one[form];

	if (!*offset_plus_one) {
		AUTO_FREE char *demangled = form == AS_NAME	 ? demangle(given) :
					    form == AS_SIGNATURE ? demangle_signature(given) :
								   NULL;
		const char *text = demangled ?: form == AS_SIGNATURE ? "" : given;
		size_t length = strnlen(text, LONGEST_STRING);

		*offset_plus_one = arrlen(packer->text) + 1;
		*(char *)mempcpy(arraddnptr(packer->text, length + 1), text, length) = '\0';
	}
	return *offset_plus_one - 1;
}

void answer_packer_add(struct answer_packer *packer, const struct source_frame *frames,
		       size_t depth)
{
	depth = MIN(depth, DEEPEST_CHAIN);
	arrput(packer->words, depth);
	for (const struct source_frame *frame = frames; frame < frames + depth; frame++) {
		arrput(packer->words,
		       add_text(packer, frame->name, frame->signature ? AS_GIVEN : AS_NAME));
		arrput(packer->words, add_text(packer, frame->file ?: "", AS_GIVEN));
		arrput(packer->words, frame->line > GREATEST_LINE ? 0 : frame->line);
		arrput(packer->words, frame->start_line > GREATEST_LINE ? 0 : frame->start_line);
		arrput(packer->words, add_text(packer, frame->start_file ?: "", AS_GIVEN));
		/* Inlined calls are many, and their start line tells them apart in less space. */
		arrput(packer->words, frame->signature || frame > frames ?
					      add_text(packer, frame->signature ?: "", AS_GIVEN) :
					      add_text(packer, frame->name, AS_SIGNATURE));
		arrput(packer->words, frame->discriminator);
		arrput(packer->words, frame->symbol_offset);
	}
}

char *answer_packer_finish(struct answer_packer *packer, const char *build_id,
			   const char *code_layout)
{
	struct answer_header header = { arrlen(packer->words), add_text(packer, build_id, AS_GIVEN),
					add_text(packer, code_layout, AS_GIVEN) };
	char *packed = NULL;

	message_append(&packed, &header, sizeof(header));
	message_append(&packed, packer->words, header.word_count * sizeof(uint32_t));
	message_append(&packed, packer->text, arrlen(packer->text));
	arrfree(packer->words);
	arrfree(packer->text);
	arrfree(packer->text_offsets);
	interner_deinit(&packer->given);
	return packed;
}

struct unpacker {
	const uint32_t *words, *words_end;
	/* Its last byte is zero. */
	const char *text;
	size_t text_size;
};

static const char *text_at(const struct unpacker *unpacker, uint32_t offset)
{
	if (offset >= unpacker->text_size)
		return NULL;
	return strnlen(unpacker->text + offset, LONGEST_STRING + 1) > LONGEST_STRING ?
		       NULL :
		       unpacker->text + offset;
}

/* Returns the depth, or 0 for a chain that is not sound. */
static size_t unpack_chain(struct unpacker *unpacker, struct symbol_frame *frames)
{
	size_t depth = unpacker->words < unpacker->words_end ? *unpacker->words++ : 0;

	if (depth > DEEPEST_CHAIN ||
	    depth * WORDS_PER_FRAME > (size_t)(unpacker->words_end - unpacker->words))
		return 0;
	for (struct symbol_frame *frame = frames; frame < frames + depth; frame++) {
		frame->name = text_at(unpacker, *unpacker->words++);
		frame->file = text_at(unpacker, *unpacker->words++);
		frame->line = *unpacker->words++;
		frame->start_line = *unpacker->words++;
		frame->start_file = text_at(unpacker, *unpacker->words++);
		frame->signature = text_at(unpacker, *unpacker->words++);
		frame->discriminator = *unpacker->words++;
		frame->symbol_offset = *unpacker->words++;
		if (!frame->name || !*frame->name || !frame->file || !frame->start_file ||
		    !frame->signature || MAX(frame->line, frame->start_line) > GREATEST_LINE)
			return 0;
	}
	return depth;
}

static bool consists_of(const char *text, const char *allowed)
{
	return text && !text[strspn(text, allowed)];
}

int answer_unpack(const void *packed, size_t size, size_t address_count,
		  struct answer_storage *storage, struct symbol_answer *answer)
{
	const struct answer_header *header = packed;
	const char *end = (const char *)packed + size;

	if (size <= sizeof(*header) || end[-1] ||
	    header->word_count * sizeof(uint32_t) >= size - sizeof(*header))
		return -EBADMSG;

	struct unpacker unpacker = { .words = (const uint32_t *)(header + 1) };

	unpacker.words_end = unpacker.words + header->word_count;
	unpacker.text = (const char *)unpacker.words_end;
	unpacker.text_size = end - unpacker.text;
	answer_storage_deinit(storage);
	storage->chains = xcalloc(address_count, sizeof(*storage->chains));
	storage->frames = xcalloc(header->word_count / WORDS_PER_FRAME, sizeof(*storage->frames));

	struct symbol_frame *next = storage->frames;

	for (size_t i = 0; i < address_count; i++) {
		size_t depth = unpack_chain(&unpacker, next);

		if (!depth)
			return -EBADMSG;
		storage->chains[i] = (struct symbol_chain){ next, depth };
		next += depth;
	}
	*answer = (struct symbol_answer){ .build_id = text_at(&unpacker, header->build_id),
					  .code_layout = text_at(&unpacker, header->code_layout),
					  .chains = storage->chains };
	if (!consists_of(answer->build_id, HEX_DIGITS) ||
	    !consists_of(answer->code_layout, HEX_DIGITS ":,"))
		return -EBADMSG;
	return 0;
}

void answer_storage_deinit(struct answer_storage *storage)
{
	free(storage->chains);
	free(storage->frames);
	*storage = (struct answer_storage){};
}

/* Without DWARF most are empty. */
static string_id add_if_any(struct profile *profile, const char *text)
{
	return text && *text ? profile_add_string(profile, text) : 0;
}

void symbol_frame_describe(const struct symbol_frame *symbol, struct profile *profile,
			   struct frame *frame)
{
	frame->name = profile_add_string(profile, symbol->name);
	frame->file = add_if_any(profile, symbol->file);
	frame->line = symbol->line;
	frame->start_line = symbol->start_line;
	frame->start_file = add_if_any(profile, symbol->start_file);
	frame->signature = add_if_any(profile, symbol->signature);
}
