#include "tui/prompt.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "view/wording.h"

static void drop_last_character(char *text)
{
	size_t length = strlen(text);

	while (length && (text[--length] & 0xc0) == 0x80)
		continue;
	text[length] = '\0';
}

enum prompt_state prompt_step(struct screen *screen, const char *question, char **text)
{
	AUTO_FREE char *typed = xasprintf("%s: %s_", question, *text);
	AUTO_FREE char *line = text_printable(typed);

	screen_line(screen, LINES - 1, MAX(wording_width(line) - COLS, 0), false);
	screen_print(screen, COLOUR_BOLD, "%s", line);

	int key = screen_key(screen, -1);

	if (key == KEY_ENTER)
		return PROMPT_ACCEPTED;
	if (key == KEY_ESCAPE || key == SCREEN_QUIT)
		return PROMPT_CANCELLED;
	if (key == KEY_BACKSPACE) {
		drop_last_character(*text);
	} else if (key == KEY_WITH_CONTROL('u')) {
		**text = '\0';
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		text_append(text, "%c", key);
	}
	return PROMPT_EDITING;
}

char *prompt_read(struct screen *screen, const char *question, const char *suggestion)
{
	AUTO_FREE char *text = xstrdup(suggestion);
	enum prompt_state state;

	while ((state = prompt_step(screen, question, &text)) == PROMPT_EDITING)
		continue;
	return state == PROMPT_ACCEPTED && *text ? TAKE(text) : NULL;
}
