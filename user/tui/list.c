#include "tui/list.h"

#include "base/memory.h"

#define SCROLL_STEP 16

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
		list->cursor = list->scroll_x = 0;
		return true;
	case KEY_END:
		list->cursor = list->count;
		return true;
	case '<':
		list->scroll_x = MAX(list->scroll_x - SCROLL_STEP, 0);
		return true;
	case '>':
		list->scroll_x += SCROLL_STEP;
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
	screen_line(screen, list->first_y + (int)(position - list->top), list->scroll_x,
		    position == list->cursor);
	return true;
}
