#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define LAST_CODE_POINT 0x10ffff

enum treatment {
	KEEP,
	REPLACE,
	ESCAPE,
};

/* The joiners U+200C and U+200D stay, since Persian, Indic scripts and emoji are spelled with them.
 */
static bool is_printable(wchar_t character)
{
	static const struct {
		wchar_t first, last;
	} unprintable[] = {
		{ 0x061c, 0x061c },   /* Arabic letter mark */
		{ 0x180e, 0x180e },   /* Mongolian vowel separator */
		{ 0x200b, 0x200b },   /* zero-width space */
		{ 0x200e, 0x200f },   /* direction marks */
		{ 0x2028, 0x202e },   /* line separators, embeddings and overrides */
		{ 0x2060, 0x206f },   /* invisible operators and isolates */
		{ 0xfdd0, 0xfdef },   /* noncharacters */
		{ 0xfeff, 0xfeff },   /* byte order mark */
		{ 0xfff9, 0xfffb },   /* annotation marks */
		{ 0xe0000, 0xe007f }, /* tags */
	};

	for (size_t i = 0; i < ARRAY_SIZE(unprintable) && character >= unprintable[i].first; i++) {
		if (character <= unprintable[i].last)
			return false;
	}
	/* The last two of each plane are noncharacters too. */
	return !iswcntrl(character) && (character & 0xfffe) != 0xfffe;
}

static char *put_escape(char *end, unsigned int character)
{
	if (character > 0xffff)
		return end + sprintf(end, "\\u%04x\\u%04x", 0xd7c0 + (character >> 10),
				     0xdc00 + (character & 0x3ff));
	return end + sprintf(end, "\\u%04x", character);
}

static char *replace_unwanted(const char *bytes, enum treatment unprintable)
{
	size_t left = strlen(bytes);
	char *copy = xmalloc(left * strlen(unprintable == ESCAPE ? "\\u0000" : REPLACEMENT) + 1);
	char *end = copy;

	while (left) {
		if ((*bytes >= ' ' && *bytes <= '~') || (*bytes == '\n' && unprintable == ESCAPE)) {
			*end++ = *bytes++;
			left--;
			continue;
		}

		wchar_t character;
		size_t size = mbrtowc(&character, bytes, left, &(mbstate_t){});
		bool valid = size <= left && character <= LAST_CODE_POINT;

		if (!valid)
			size = 1;
		if (valid && (unprintable == KEEP || is_printable(character)))
			end = mempcpy(end, bytes, size);
		else if (valid && unprintable == ESCAPE)
			end = put_escape(end, character);
		else
			end = stpcpy(end, REPLACEMENT);
		bytes += size;
		left -= size;
	}
	*end = '\0';
	return copy;
}

char *text_valid_utf8(const char *bytes)
{
	return replace_unwanted(bytes, KEEP);
}

char *text_printable(const char *bytes)
{
	return replace_unwanted(bytes, REPLACE);
}

char *text_escape_unprintable(const char *bytes)
{
	return replace_unwanted(bytes, ESCAPE);
}

void text_append(char **text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *more = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *before = *text;

	*text = xasprintf("%s%s", before ?: "", more);
}

char *text_shell_quoted(const char *word)
{
	static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				   "0123456789_-+=.,:/@%";

	if (*word && !word[strspn(word, safe)])
		return xstrdup(word);

	char *quoted = xmalloc(strlen(word) * strlen("'\\''") + sizeof("''"));
	char *end = stpcpy(quoted, "'");

	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	stpcpy(end, "'");
	return quoted;
}
