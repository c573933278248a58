/* The browser's page of one function between its merged callers and callees. */
#include "base/containers.h"
#include "view/browser_sheet.h"
#include "view/browser_state.h"

#define FIGURES "%8.2f%% %8.2f%% %11s  "

struct page {
	const struct browser *browser;
	const struct graph_function *function;
	struct sheet sheet;
};

/* Without a @term it is the function's Self. */
static void add_line(struct page *page, const char *mark, const struct term *term,
		     struct tally tally)
{
	const struct selection *selection = page->browser->selection;
	double share = percent_of(tally.weight, selection->total.weight);
	AUTO_FREE char *weight = wording_weight(selection, tally.weight);
	AUTO_FREE char *name = term ? wording_name(term, page->browser->options.text.full_names) :
				      xstrdup(BRANCH_NAME_SELF);
	struct sheet_line *line = sheet_add(&page->sheet, *mark ? COLOUR_NONE : COLOUR_BOLD,
					    "%s%s  %s", mark, name, term ? term->dso : "");

	line->figures = xasprintf(FIGURES, share,
				  percent_of(tally.weight, page->function->total.weight), weight);
	line->figures_colour = wording_heat(share);
	line->function = term;
}

/* Returns the position of the function's own line. */
static size_t fill_page(struct page *page)
{
	const struct graph_function *function = page->function;
	AUTO_FREE char *name = wording_name(function->term, page->browser->options.text.full_names);

	page->sheet.title =
		xasprintf("Callers and callees of %s%s", name,
			  function->recursive ? " (recursive: they may add up to more)" : "");
	page->sheet.headings =
		xasprintf("%9s %9s %11s  %s", "Of total", "Of it",
			  selection_is_time(page->browser->selection) ? "Time" : "Weight",
			  "<- caller, -> callee");
	/* The heaviest on either side stand next to it. */
	for (size_t i = arrlenu(function->callers); i--;)
		add_line(page, "<- ", function->callers[i].caller, function->callers[i].tally);
	add_line(page, "", function->term, function->total);
	if (function->self.weight)
		add_line(page, "   ", NULL, function->self);
	array_for_each(edge, function->callees)
		add_line(page, "-> ", edge->callee, edge->tally);
	return arrlenu(function->callers);
}

/* Returns the function to go on to, or NULL to go back. @leave is set to go all the way. */
static const struct graph_function *browse(struct browser *browser, const struct call_graph *graph,
					   const struct graph_function *function, bool *leave)
{
	struct page page = { browser, function };
	const struct graph_function *next = NULL;
	struct list list = {};
	int key = 0;

	list_jump(&list, fill_page(&page));
	while (!next && key != KEY_LEFT && key != KEY_BACKSPACE && !*leave) {
		key = sheet_browse(&browser->screen, &page.sheet, &list,
				   "Enter go there  Left go back  a annotate  / search  q rows");

		const struct term *term = page.sheet.lines[list.cursor].function;

		*leave = key == KEY_ESCAPE;
		if (key == 'a')
			browser_show_annotation(browser, term ?: function->term);
		if ((key == KEY_ENTER || key == KEY_RIGHT) && term && term != function->term &&
		    !(next = call_graph_find(graph, term)))
			screen_notice(&browser->screen, "The filter leaves that function out");
	}
	sheet_deinit(&page.sheet);
	return next;
}

void browser_show_calls(struct browser *browser, const struct term *term)
{
	AUTO_CALL_GRAPH struct call_graph *graph = call_graph_create(browser->selection);
	AUTO_ARRFREE const struct graph_function **trail = NULL;
	bool leave = false;

	arrput(trail, call_graph_find(graph, term));
	if (!trail[0]) {
		screen_notice(&browser->screen, "The filter leaves that function out");
		return;
	}
	while (arrlen(trail) && !leave) {
		const struct graph_function *next = browse(browser, graph, arrlast(trail), &leave);

		if (next)
			arrput(trail, next);
		else
			(void)arrpop(trail);
	}
}
