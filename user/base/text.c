#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define LAST_CODE_POINT 0x10ffff

static char *replace_unwanted(const char *bytes, bool keep_controls)
{
	size_t left = strlen(bytes);
	char *copy = xmalloc(left * strlen(REPLACEMENT) + 1);
	char *end = copy;

	while (left) {
		wchar_t character;
		size_t size = mbrtowc(&character, bytes, left, &(mbstate_t){});
		bool valid = size <= left && character <= LAST_CODE_POINT;

		if (!valid)
			size = 1;
		if (valid && (keep_controls || !iswcntrl(character)))
			end = mempcpy(end, bytes, size);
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
	return replace_unwanted(bytes, true);
}

char *text_printable(const char *bytes)
{
	return replace_unwanted(bytes, false);
}
