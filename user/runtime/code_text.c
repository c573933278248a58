#include "runtime/code_text.h"

#include <limits.h>
#include <wchar.h>

#include "base/containers.h"
#include "profile/profile.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define LAST_ASCII 0x7f
#define LAST_CODE_POINT 0x10ffff

bool code_unpack(struct cursor *packed, struct announced_code *code)
{
	if (packed->left < sizeof(code->text))
		return false;
	memcpy(&code->text, cursor_take(packed, sizeof(code->text)).next, sizeof(code->text));
	code->name = cursor_take(packed, code->text.name_size);
	code->file = cursor_take(packed, code->text.file_size);
	code->lines = cursor_take(packed, code->text.lines_size);
	return !packed->failed && runtime_support(code->text.runtime);
}

/* 0 for a byte that begins no character. */
static uint32_t read_utf8(struct cursor *text)
{
	wchar_t point;
	size_t size = mbrtowc(&point, (const char *)text->next, text->left, &(mbstate_t){});
	bool is_sound = size && size <= text->left;

	*text = cursor_at(*text, is_sound ? size : 1);
	return is_sound ? point : 0;
}

char *code_text_to_utf8(struct cursor text, size_t width)
{
	AUTO_ARRFREE char *utf8 = NULL;
	char bytes[MB_LEN_MAX];

	while (width <= sizeof(uint32_t) && text.left >= MAX(width, 1)) {
		/* Nearly all is ASCII, over which the locale's functions take long. */
		if (width <= 1 && *text.next && *text.next <= LAST_ASCII) {
			arrput(utf8, (char)cursor_read(&text, 1));
			continue;
		}

		uint32_t point = width ? cursor_read(&text, width) : read_utf8(&text);
		int size = point && point <= LAST_CODE_POINT ? wctomb(bytes, (wchar_t)point) : -1;

		if (size < 0)
			size = wctomb(bytes, REPLACEMENT_CHARACTER);
		for (int i = 0; i < size; i++)
			arrput(utf8, bytes[i]);
	}
	return utf8 ? xasprintf("%.*s", (int)arrlen(utf8), utf8) : NULL;
}

static struct code_function describe_plainly(const struct announced_code *code, uint32_t position)
{
	const struct runtime_support *support = runtime_support(code->text.runtime);
	struct code_function function = { code_text_to_utf8(code->name, code->text.name_width),
					  code_text_to_utf8(code->file, code->text.file_width),
					  .start_line = code->text.first_line };

	if (position == CODE_POSITION_START)
		function.line = code->text.first_line;
	else if (position != CODE_POSITION_UNKNOWN && support->find_line)
		function.line = support->find_line(&code->text, code->lines, position - 1);
	return function;
}

struct code_function *code_describe(const struct announced_code *code, uint32_t position)
{
	const struct runtime_support *support = runtime_support(code->text.runtime);
	struct code_function *chain = NULL;

	if (support->describe)
		support->describe(code, position, &chain);
	else
		arrput(chain, describe_plainly(code, position));
	if (!arrlen(chain))
		arrput(chain, (struct code_function){});
	array_for_each(function, chain)
		function->name = function->name ?: xstrdup(FRAME_NAME_UNKNOWN);
	return chain;
}

void code_chain_free(struct code_function **chain)
{
	array_for_each(function, *chain) {
		free(function->name);
		free(function->file);
		free(function->signature);
	}
	arrfree(*chain);
}
