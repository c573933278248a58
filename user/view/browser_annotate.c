/* The browser's page of one function's source lines or instructions. */
#include "base/containers.h"
#include "view/annotate_sheet.h"
#include "view/browser_sheet.h"
#include "view/browser_state.h"

void browser_show_annotation(struct browser *browser, const struct term *function)
{
	const struct annotator *annotator = &browser->options.annotator;
	struct screen *screen = &browser->screen;
	struct annotate_style style = { .full_names = browser->options.text.full_names };

	draw_last_line(screen, "Reading the program and its source...");
	refresh();

	AUTO_ANNOTATION struct annotation *annotation =
		annotation_create(browser->selection, function);

	annotator->complete(annotator->context, annotation);

	bool shows_code = !annotation_has_source(annotation) && annotation->instructions;
	enum graph_value last_value =
		browser->selection->count_column < 0 ? VALUE_PERIOD : VALUE_COUNT;
	struct list lists[2] = {};

	for (int key = 0; key != KEY_ESCAPE && key != KEY_LEFT;) {
		AUTO_SHEET struct sheet sheet =
			(shows_code ? annotate_code_sheet : annotate_source_sheet)(annotation,
										   &style);
		struct list *list = &lists[shows_code];

		if (!list->height)
			sheet_jump_to_heaviest(&sheet, list);
		key = sheet_browse(
			screen, &sheet, list,
			shows_code ?
				"s source  Tab next hottest  t p figures  / search  q back" :
				"s instructions  Tab next hottest  t p figures  / search  q back");
		shows_code ^= key == 's';
		style.of_total ^= key == 'p';
		if (key == 't')
			style.value = style.value == last_value ? VALUE_PERCENT : style.value + 1;
	}
}
