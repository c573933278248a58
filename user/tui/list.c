#include "tui/list.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "view/wording.h"

#define SHIFT_STEP 16

void list_lay_out(struct list *list, size_t count, int first_y, int footer)
{
	list->count = count;
	list->first_y = MIN(first_y, LINES - 1);
	list->height = MAX(LINES - footer - first_y, 1);
	list->cursor = MIN(list->cursor, count - !!count);
	list->top = MIN(list->top, MIN(list->cursor, count - MIN(count, (size_t)list->height)));
	if (list->cursor >= list->top + list->height)
		list->top = list->cursor - list->height + 1;
}

bool list_move(struct list *list, int key)
{
	size_t page = list->height;

	switch (key) {
	case KEY_UP:
		list->cursor -= !!list->cursor;
		return true;
	case KEY_DOWN:
		list->cursor++;
		return true;
	case KEY_PPAGE:
		list->cursor -= MIN(list->cursor, page);
		list->top -= MIN(list->top, page);
		return true;
	case KEY_NPAGE:
	case ' ':
		list->cursor += page;
		list->top += page;
		return true;
	case KEY_HOME:
		list->cursor = list->shift = 0;
		return true;
	case KEY_END:
		list->cursor = list->count;
		return true;
	case '<':
		list->shift = MAX(list->shift - SHIFT_STEP, 0);
		return true;
	case '>':
		list->shift += SHIFT_STEP;
		return true;
	default:
		return false;
	}
}

void list_jump(struct list *list, size_t position)
{
	list->cursor = position;
	list->top = position - MIN(position, (size_t)LINES / 3);
}

bool list_line(struct screen *screen, const struct list *list, size_t position)
{
	if (position >= MIN(list->count, list->top + list->height))
		return false;
	screen_line(screen, list->first_y + (int)(position - list->top), list->shift,
		    position == list->cursor);
	return true;
}

void draw_last_line(struct screen *screen, const char *hints)
{
	screen_line(screen, LINES - 1, 0, true);
	screen_print(screen, screen->notice ? COLOUR_BOLD : COLOUR_NONE, "%s",
		     screen->notice ?: hints);
}

static void drop_last_character(char *text)
{
	size_t length = strlen(text);

	while (length && (text[--length] & 0xc0) == 0x80)
		continue;
	text[length] = '\0';
}

enum answer ask_step(struct screen *screen, const char *question, char **text)
{
	AUTO_FREE char *typed = xasprintf("%s: %s_", question, *text);
	AUTO_FREE char *line = text_printable(typed);

	screen_line(screen, LINES - 1, MAX(wording_width(line) - COLS, 0), false);
	screen_print(screen, COLOUR_BOLD, "%s", line);

	int key = screen_key(screen, -1);

	if (key == KEY_ENTER)
		return ANSWER_GIVEN;
	if (key == KEY_ESCAPE || key == SCREEN_GONE)
		return ANSWER_WITHDRAWN;
	if (key == KEY_BACKSPACE) {
		drop_last_character(*text);
	} else if (key == KEY_WITH_CONTROL('u')) {
		**text = '\0';
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		AUTO_FREE char *before = *text;

		*text = xasprintf("%s%c", before, key);
	}
	return ANSWER_OPEN;
}

char *ask(struct screen *screen, const char *question, const char *suggestion)
{
	AUTO_FREE char *text = xstrdup(suggestion);
	enum answer answer;

	while ((answer = ask_step(screen, question, &text)) == ANSWER_OPEN)
		continue;
	return answer == ANSWER_GIVEN && *text ? TAKE(text) : NULL;
}
