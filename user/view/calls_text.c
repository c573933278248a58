#include "view/calls_text.h"

#include "base/containers.h"
#include "base/text.h"

#define RECURSION_MARK " (recursive)"

struct listing {
	const struct terminal *terminal;
	const struct selection *selection;
	double percent_limit;
	bool full_names;
};

static double share_of(const struct listing *listing, struct tally tally)
{
	return percent_of(tally.weight, listing->selection->total.weight);
}

static void print_share(const struct listing *listing, struct tally tally)
{
	double share = share_of(listing, tally);

	terminal_print(listing->terminal, wording_heat(share), "%9.2f%%", share);
}

/* The rest of a line, from the column of weights on. */
static void print_function(const struct listing *listing, struct tally tally, const char *lead,
			   const struct display_name *display_name, enum colour colour,
			   bool recursive)
{
	AUTO_FREE char *weight = wording_weight(listing->selection, tally.weight);
	AUTO_FREE char *name = wording_name(display_name, listing->full_names);
	AUTO_FREE char *dso = text_printable(display_name->dso);
	FILE *out = listing->terminal->stream;

	fprintf(out, " %13s  %s", weight, lead);
	terminal_print(listing->terminal, colour, "%s", name);
	fputs(recursive ? RECURSION_MARK : "", out);
	if (*dso)
		terminal_print(listing->terminal, COLOUR_DIM, "  %s", dso);
	fputc('\n', out);
}

static void print_edges(const struct listing *listing, const struct call_edge *edges, bool callers)
{
	const char *arrow = callers ? "    <- " : "    -> ";
	FILE *out = listing->terminal->stream;

	array_for_each(edge, edges) {
		if (share_of(listing, edge->tally) < listing->percent_limit) {
			terminal_print(listing->terminal, COLOUR_DIM, "%46s%s[...] %td more\n", "",
				       arrow, edges + arrlen(edges) - edge);
			return;
		}
		fprintf(out, "%20s", "");
		print_share(listing, edge->tally);
		print_function(listing, edge->tally, arrow, callers ? edge->caller : edge->callee,
			       COLOUR_NONE, edge->caller == edge->callee);
	}
}

void calls_text_print(const struct terminal *terminal, const struct call_graph *graph,
		      double percent_limit, bool full_names)
{
	struct listing listing = { terminal, graph->selection, percent_limit, full_names };
	FILE *out = terminal->stream;

	wording_print_summary(terminal, "", graph->selection);
	if (graph->functions)
		fputs("#\n#    Total      Self      Edge        Weight  Function, <- callers, -> callees\n#\n",
		      out);
	array_for_each(function, graph->functions) {
		if (ferror(out))
			return;
		if (share_of(&listing, function->total) < percent_limit) {
			fprintf(out,
				"# Left out: %td functions under %g%%. --percent-limit 0 shows them.\n",
				graph->functions + arrlen(graph->functions) - function,
				percent_limit);
			return;
		}
		print_edges(&listing, function->callers, true);
		print_share(&listing, function->total);
		print_share(&listing, function->self);
		fprintf(out, "%10s", "");
		print_function(&listing, function->total,
			       function->display_name->kind == CODE_KERNEL ? "[k] " : "[.] ",
			       function->display_name, COLOUR_BOLD, function->recursive);
		print_edges(&listing, function->callees, false);
		fputc('\n', out);
	}
}
