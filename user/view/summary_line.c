#include "view/summary_line.h"

#include <string.h>

#include "base/text.h"
#include "view/summary_text.h"
#include "view/wording.h"

#define NAME_COLUMNS 56

int line_fitting_bytes(const char *text, int columns)
{
	int bytes = 0;

	for (int length; (length = mblen(text + bytes, MB_CUR_MAX)) > 0; bytes += length) {
		AUTO_FREE char *character = xstrndup(text + bytes, length);

		columns -= wording_width(character);
		if (columns < 0)
			break;
	}
	return bytes;
}

char *line_name(const struct display_name *display_name)
{
	AUTO_FREE char *name = wording_name(display_name, false);

	if (display_name->inlined && strstr(name, " (inlined)"))
		name[strlen(name) - strlen(" (inlined)")] = '\0';

	/* Python's extension modules carry their whole platform in their names. */
	char *platform = display_name->frame ? NULL : strstr(name, ".cpython-");

	if (platform)
		memcpy(platform, ".so", sizeof(".so"));

	int excess = wording_width(name) - NAME_COLUMNS, head = NAME_COLUMNS / 4;

	if (excess <= 0)
		return TAKE(name);
	return xasprintf("%.*s" ELLIPSIS "%s", line_fitting_bytes(name, head), name,
			 name + line_fitting_bytes(name, head + excess + (int)strlen(ELLIPSIS)));
}

void line_append_name(char **text, const char *before, const struct display_name *display_name)
{
	AUTO_FREE char *name = line_name(display_name);

	text_append(text, "%s%s", before, name);
}

bool line_append_fitting(char **line, const char *separator, const char *more)
{
	if (wording_width(*line) + wording_width(more) + strlen(separator) > SUMMARY_COLUMNS)
		return false;
	text_append(line, "%s%s", separator, more);
	return true;
}
