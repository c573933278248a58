/* The TUI's page of one function between its merged callers and callees. */
#include "base/containers.h"
#include "graph/neighbours.h"
#include "tui/sheet.h"
#include "tui/state.h"

#define FIGURES "%8.2f%% %8.2f%% %11s  "

struct page {
	const struct tui *tui;
	const struct graph_function *function;
	struct sheet sheet;
};

/* Without a @display_name it is the function's Self. */
static void add_line(struct page *page, const char *mark, const struct display_name *display_name,
		     struct tally tally)
{
	const struct selection *selection = page->tui->selection;
	double share = percent_of(tally.weight, selection->total.weight);
	AUTO_FREE char *weight = wording_weight(selection, tally.weight);
	AUTO_FREE char *name =
		display_name ? wording_name(display_name, page->tui->options.text.full_names) :
			       xstrdup(BRANCH_NAME_SELF);
	struct sheet_line *line =
		sheet_add(&page->sheet, *mark ? COLOUR_NONE : COLOUR_BOLD, "%s%s  %s", mark, name,
			  display_name ? display_name->dso : "");

	line->figures = xasprintf(FIGURES, share,
				  percent_of(tally.weight, page->function->total.weight), weight);
	line->figures_colour = wording_heat(share);
	line->function = display_name;
}

/* Returns the position of the function's own line. */
static size_t fill_page(struct page *page)
{
	const struct graph_function *function = page->function;
	AUTO_FREE char *name =
		wording_name(function->display_name, page->tui->options.text.full_names);

	page->sheet.title =
		xasprintf("Callers and callees of %s%s", name,
			  function->recursive ? " (recursive: they may add up to more)" : "");
	page->sheet.headings =
		xasprintf("%9s %9s %11s  %s", "Of total", "Of it",
			  selection_is_time(page->tui->selection) ? "Time" : "Weight",
			  "<- caller, -> callee");
	/* The heaviest on either side stand next to it. */
	for (size_t i = arrlenu(function->callers); i--;)
		add_line(page, "<- ", function->callers[i].caller, function->callers[i].tally);
	add_line(page, "", function->display_name, function->total);
	if (function->self.weight)
		add_line(page, "   ", NULL, function->self);
	array_for_each(edge, function->callees)
		add_line(page, "-> ", edge->callee, edge->tally);
	return arrlenu(function->callers);
}

/* Returns the function to go on to, or NULL to go back. @leave is set to go all the way. */
static const struct display_name *browse(struct tui *tui, const struct display_name *function,
					 bool *leave)
{
	AUTO_CALL_GRAPH struct call_graph *graph = call_graph_around(tui->selection, function);
	struct page page = { tui, graph->functions };
	const struct display_name *next = NULL;
	struct list list = {};
	int key = 0;

	if (!page.function) {
		screen_notice(&tui->screen, "That function has no samples of this type");
		return NULL;
	}
	list_jump(&list, fill_page(&page));
	while (!next && key != KEY_LEFT && key != KEY_BACKSPACE && !*leave) {
		key = sheet_browse(&tui->screen, &page.sheet, &list,
				   "Enter go there  Left go back  a annotate  / search  q rows");

		const struct display_name *chosen =
			page.sheet.lines[list.cursor].function ?: function;

		*leave = key == KEY_ESCAPE;
		if (key == 'a')
			tui_show_annotation(tui, chosen);
		if ((key == KEY_ENTER || key == KEY_RIGHT) && chosen != function)
			next = chosen;
	}
	sheet_deinit(&page.sheet);
	return next;
}

void tui_show_calls(struct tui *tui, const struct display_name *function)
{
	AUTO_ARRFREE const struct display_name **trail = NULL;
	bool leave = false;

	arrput(trail, function);
	while (arrlen(trail) && !leave) {
		const struct display_name *next = browse(tui, arrlast(trail), &leave);

		if (next)
			arrput(trail, next);
		else
			(void)arrpop(trail);
	}
}
