#include "tui/calls_screen.h"

#include "base/containers.h"
#include "graph/neighbours.h"
#include "tui/annotate_screen.h"
#include "tui/pager.h"

#define FIGURES "%8.2f%% %8.2f%% %11s  "

struct calls_screen {
	struct screen *screen;
	const struct tui_options *options;
	const struct selection *selection;
	/* The function in the middle, and its lines. */
	const struct graph_function *function;
	struct listing listing;
};

/* Without a @display_name it is the function's Self. */
static void add_line(struct calls_screen *calls, const char *mark,
		     const struct display_name *display_name, struct tally tally)
{
	const struct selection *selection = calls->selection;
	double share = percent_of(tally.weight, selection->total.weight);
	AUTO_FREE char *weight = wording_weight(selection, tally.weight);
	AUTO_FREE char *name = display_name ?
				       wording_name(display_name, calls->options->text.full_names) :
				       xstrdup(BRANCH_NAME_SELF);
	struct listing_line *line =
		listing_add(&calls->listing, *mark ? COLOUR_NONE : COLOUR_BOLD, "%s%s  %s", mark,
			    name, display_name ? display_name->dso : "");

	line->figures = xasprintf(FIGURES, share,
				  percent_of(tally.weight, calls->function->total.weight), weight);
	line->figures_colour = wording_heat(share);
	line->function = display_name;
}

/* Returns the position of the function's own line. */
static size_t fill_listing(struct calls_screen *calls)
{
	const struct graph_function *function = calls->function;
	AUTO_FREE char *name =
		wording_name(function->display_name, calls->options->text.full_names);

	calls->listing.title =
		xasprintf("Callers and callees of %s%s", name,
			  function->recursive ? " (recursive: they may add up to more)" : "");
	calls->listing.headings = xasprintf("%9s %9s %11s  %s", "Of total", "Of it",
					    selection_is_time(calls->selection) ? "Time" : "Weight",
					    "<- caller, -> callee");
	/* The heaviest on either side stand next to it. */
	for (size_t i = arrlenu(function->callers); i--;)
		add_line(calls, "<- ", function->callers[i].caller, function->callers[i].tally);
	add_line(calls, "", function->display_name, function->total);
	if (function->self.weight)
		add_line(calls, "   ", NULL, function->self);
	array_for_each(edge, function->callees)
		add_line(calls, "-> ", edge->callee, edge->tally);
	return arrlenu(function->callers);
}

/* Returns the function to go on to, or NULL to go back. @leave is set to go all the way. */
static const struct display_name *show_function(struct calls_screen *calls,
						const struct display_name *function, bool *leave)
{
	AUTO_CALL_GRAPH struct call_graph *graph = call_graph_around(calls->selection, function);
	const struct display_name *next = NULL;
	struct list list = {};
	int key = 0;

	calls->function = graph->functions;
	if (!calls->function) {
		screen_status(calls->screen, "That function has no samples of this type");
		return NULL;
	}
	list_jump(&list, fill_listing(calls));
	while (!next && key != KEY_LEFT && key != KEY_BACKSPACE && !*leave) {
		key = pager_run(calls->screen, &calls->listing, &list,
				"Enter go there  Left go back  a annotate  / search  q rows");

		const struct display_name *chosen =
			calls->listing.lines[list.cursor].function ?: function;

		*leave = key == KEY_ESCAPE;
		if (key == 'a')
			annotate_screen_run(calls->screen, calls->options, calls->selection,
					    chosen);
		if ((key == KEY_ENTER || key == KEY_RIGHT) && chosen != function)
			next = chosen;
	}
	listing_deinit(&calls->listing);
	return next;
}

void calls_screen_run(struct screen *screen, const struct tui_options *options,
		      const struct selection *selection, const struct display_name *function)
{
	struct calls_screen calls = { screen, options, selection };
	AUTO_ARRFREE const struct display_name **history = NULL;
	bool leave = false;

	arrput(history, function);
	while (arrlen(history) && !leave) {
		const struct display_name *next = show_function(&calls, arrlast(history), &leave);

		if (next)
			arrput(history, next);
		else
			(void)arrpop(history);
	}
}
