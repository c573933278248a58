#include "tui/pager.h"

#include <string.h>

#include "base/containers.h"
#include "tui/prompt.h"

static void draw(struct screen *screen, const struct listing *listing, struct list *list,
		 const char *hints)
{
	erase();
	screen_line(screen, 0, 0, true);
	screen_print(screen, COLOUR_NONE, "%s", listing->title);
	screen_line(screen, 1, list->scroll_x, false);
	screen_print(screen, COLOUR_BOLD, "%s", listing->headings ?: "");
	list_lay_out(list, arrlenu(listing->lines), 1 + !!listing->headings, 1);
	for (size_t i = list->top; list_line(screen, list, i); i++) {
		const struct listing_line *line = &listing->lines[i];

		screen_print(screen, line->figures_colour, "%-*s", listing->figures_width,
			     line->figures ?: "");
		screen_print(screen, line->colour, "%s", line->text);
	}
	screen_status_bar(screen, hints);
}

/* After the last line by weight comes the first again. */
static void jump_by_weight(const struct listing *listing, struct list *list,
			   const struct listing_line *from, bool down)
{
	const struct listing_line *next = listing_next_by_weight(listing, from, down) ?:
						  listing_next_by_weight(listing, NULL, down);

	if (next)
		list_jump(list, next - listing->lines);
}

void pager_jump_to_hottest(const struct listing *listing, struct list *list)
{
	jump_by_weight(listing, list, NULL, true);
}

static void find_next(struct screen *screen, const struct listing *listing, struct list *list,
		      const char *text)
{
	for (size_t step = 1; step <= list->count; step++) {
		size_t position = (list->cursor + step) % list->count;

		if (strcasestr(listing->lines[position].text, text)) {
			list_jump(list, position);
			return;
		}
	}
	screen_status(screen, "No line has '%s'", text);
}

int pager_run(struct screen *screen, const struct listing *listing, struct list *list,
	      const char *hints)
{
	AUTO_FREE char *search = NULL;

	for (;;) {
		draw(screen, listing, list, hints);

		int key = screen_key(screen, -1);

		if (key == '/') {
			free(search);
			search = prompt_read(screen, "Search", "");
		}
		if (key == '/' || key == 'n') {
			if (search)
				find_next(screen, listing, list, search);
		} else if ((key == '\t' || key == KEY_BTAB) && list->count) {
			jump_by_weight(listing, list, &listing->lines[list->cursor], key == '\t');
		} else if (key == 'H') {
			pager_jump_to_hottest(listing, list);
		} else if (key == 'q' || key == SCREEN_QUIT) {
			return KEY_ESCAPE;
		} else if (key != SCREEN_REDRAW && !list_move(list, key)) {
			return key;
		}
	}
}

void pager_show_text(struct screen *screen, const char *title, const char *text)
{
	AUTO_LISTING struct listing listing = { xstrdup(title) };
	struct list list = {};
	int key;

	listing_add_text(&listing, text);
	do
		key = pager_run(screen, &listing, &list, "q back  Space next page  / search");
	while (key != KEY_ESCAPE && key != KEY_LEFT && key != KEY_ENTER);
}
