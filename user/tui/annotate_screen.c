#include "tui/annotate_screen.h"

#include "base/containers.h"
#include "tui/pager.h"
#include "view/annotate_listing.h"

/* @history gets the position that the jump left. */
static void follow_jump(struct screen *screen, const struct listing *listing, struct list *list,
			size_t **history)
{
	uint64_t target = listing->lines ? listing->lines[list->cursor].jump_target : 0;

	array_for_each(line, target ? listing->lines : NULL) {
		if (line->address == target) {
			arrput(*history, list->cursor);
			list_jump(list, line - listing->lines);
			return;
		}
	}
	screen_status(screen, "Enter follows a jump within the function");
}

void annotate_screen_run(struct screen *screen, const struct tui_options *options,
			 const struct selection *selection, const struct display_name *function)
{
	const struct annotator *annotator = &options->annotator;
	struct annotate_style style = { .full_names = options->text.full_names };

	screen_status_bar(screen, "Reading the program and its source...");
	refresh();

	AUTO_ANNOTATION struct annotation *annotation = annotation_create(selection, function);

	annotator->complete(annotator->context, annotation);

	bool shows_code = !annotation_has_source(annotation) && annotation->instructions;
	enum graph_value last_value = selection->count_column < 0 ? VALUE_PERIOD : VALUE_COUNT;
	struct list lists[2] = {};
	AUTO_ARRFREE size_t *history = NULL;

	for (;;) {
		AUTO_LISTING struct listing listing =
			(shows_code ? annotate_code_listing : annotate_source_listing)(annotation,
										       &style);
		struct list *list = &lists[shows_code];

		if (!list->height)
			pager_jump_to_hottest(&listing, list);

		int key = pager_run(
			screen, &listing, list,
			shows_code ?
				"s source  Tab next hottest  Enter follow jump  t p figures  / search  q back" :
				"s instructions  Tab next hottest  t p figures  / search  q back");

		if (key == KEY_LEFT && shows_code && arrlen(history))
			list_jump(list, arrpop(history));
		else if (key == KEY_LEFT || key == KEY_ESCAPE)
			return;
		else if (shows_code && (key == KEY_ENTER || key == KEY_RIGHT))
			follow_jump(screen, &listing, list, &history);
		shows_code ^= key == 's';
		style.of_total ^= key == 'p';
		if (key == 't')
			style.value = style.value == last_value ? VALUE_PERCENT : style.value + 1;
	}
}
