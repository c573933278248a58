#include "tui/sheet.h"

#include <string.h>

#include "base/containers.h"

static void draw(struct screen *screen, const struct sheet *sheet, struct list *list,
		 const char *hints)
{
	erase();
	screen_line(screen, 0, 0, true);
	screen_print(screen, COLOUR_NONE, "%s", sheet->title);
	screen_line(screen, 1, list->shift, false);
	screen_print(screen, COLOUR_BOLD, "%s", sheet->headings ?: "");
	list_lay_out(list, arrlenu(sheet->lines), 1 + !!sheet->headings, 1);
	for (size_t i = list->top; list_line(screen, list, i); i++) {
		const struct sheet_line *line = &sheet->lines[i];

		screen_print(screen, line->figures_colour, "%-*s", sheet->figures_width,
			     line->figures ?: "");
		screen_print(screen, line->colour, "%s", line->text);
	}
	draw_last_line(screen, hints);
}

/* After the last line by weight comes the first again. */
static void jump_by_weight(const struct sheet *sheet, struct list *list,
			   const struct sheet_line *from, bool down)
{
	const struct sheet_line *next =
		sheet_next_by_weight(sheet, from, down) ?: sheet_next_by_weight(sheet, NULL, down);

	if (next)
		list_jump(list, next - sheet->lines);
}

void sheet_jump_to_heaviest(const struct sheet *sheet, struct list *list)
{
	jump_by_weight(sheet, list, NULL, true);
}

static void find_next(struct screen *screen, const struct sheet *sheet, struct list *list,
		      const char *text)
{
	for (size_t step = 1; step <= list->count; step++) {
		size_t position = (list->cursor + step) % list->count;

		if (strcasestr(sheet->lines[position].text, text)) {
			list_jump(list, position);
			return;
		}
	}
	screen_notice(screen, "No line has '%s'", text);
}

int sheet_browse(struct screen *screen, const struct sheet *sheet, struct list *list,
		 const char *hints)
{
	AUTO_FREE char *search = NULL;

	for (;;) {
		draw(screen, sheet, list, hints);

		int key = screen_key(screen, -1);

		if (key == '/') {
			free(search);
			search = ask(screen, "Search", "");
		}
		if (key == '/' || key == 'n') {
			if (search)
				find_next(screen, sheet, list, search);
		} else if ((key == '\t' || key == KEY_BTAB) && list->count) {
			jump_by_weight(sheet, list, &sheet->lines[list->cursor], key == '\t');
		} else if (key == 'H') {
			sheet_jump_to_heaviest(sheet, list);
		} else if (key == 'q' || key == SCREEN_GONE) {
			return KEY_ESCAPE;
		} else if (key != SCREEN_STALE && !list_move(list, key)) {
			return key;
		}
	}
}

void sheet_browse_text(struct screen *screen, const char *title, const char *text)
{
	AUTO_SHEET struct sheet sheet = { xstrdup(title) };
	struct list list = {};
	int key;

	sheet_add_text(&sheet, text);
	do
		key = sheet_browse(screen, &sheet, &list, "q back  Space next page  / search");
	while (key != KEY_ESCAPE && key != KEY_LEFT && key != KEY_ENTER);
}
