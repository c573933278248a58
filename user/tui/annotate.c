/* The TUI's page of one function's source lines or instructions. */
#include "base/containers.h"
#include "tui/sheet.h"
#include "tui/state.h"
#include "view/annotate_sheet.h"

/* @trail gets the position that the jump left. */
static void follow_jump(struct screen *screen, const struct sheet *sheet, struct list *list,
			size_t **trail)
{
	uint64_t target = sheet->lines ? sheet->lines[list->cursor].jump_target : 0;

	array_for_each(line, target ? sheet->lines : NULL) {
		if (line->address == target) {
			arrput(*trail, list->cursor);
			list_jump(list, line - sheet->lines);
			return;
		}
	}
	screen_notice(screen, "Enter follows a jump within the function");
}

void tui_show_annotation(struct tui *tui, const struct display_name *function)
{
	const struct annotator *annotator = &tui->options.annotator;
	struct screen *screen = &tui->screen;
	struct annotate_style style = { .full_names = tui->options.text.full_names };

	draw_last_line(screen, "Reading the program and its source...");
	refresh();

	AUTO_ANNOTATION struct annotation *annotation = annotation_create(tui->selection, function);

	annotator->complete(annotator->context, annotation);

	bool shows_code = !annotation_has_source(annotation) && annotation->instructions;
	enum graph_value last_value = tui->selection->count_column < 0 ? VALUE_PERIOD : VALUE_COUNT;
	struct list lists[2] = {};
	AUTO_ARRFREE size_t *trail = NULL;

	for (;;) {
		AUTO_SHEET struct sheet sheet =
			(shows_code ? annotate_code_sheet : annotate_source_sheet)(annotation,
										   &style);
		struct list *list = &lists[shows_code];

		if (!list->height)
			sheet_jump_to_heaviest(&sheet, list);

		int key = sheet_browse(
			screen, &sheet, list,
			shows_code ?
				"s source  Tab next hottest  Enter follow jump  t p figures  / search  q back" :
				"s instructions  Tab next hottest  t p figures  / search  q back");

		if (key == KEY_LEFT && shows_code && arrlen(trail))
			list_jump(list, arrpop(trail));
		else if (key == KEY_LEFT || key == KEY_ESCAPE)
			return;
		else if (shows_code && (key == KEY_ENTER || key == KEY_RIGHT))
			follow_jump(screen, &sheet, list, &trail);
		shows_code ^= key == 's';
		style.of_total ^= key == 'p';
		if (key == 't')
			style.value = style.value == last_value ? VALUE_PERCENT : style.value + 1;
	}
}
