#include "picture/dot.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "graph/pruned_graph.h"
#include "view/wording.h"

#define DEFAULT_MIN_PERCENT 0.5
#define DEFAULT_MAX_FUNCTIONS 50
#define NAME_COLUMNS 48
/* Graphviz refuses a string of more than 16 KB. */
#define LONG_NAME_COLUMNS 1000
#define MIN_FONT_SIZE 10
#define FONT_SIZE_RANGE 16
#define PEN_WIDTH_RANGE 6
#define PALEST_FILL 0.25
#define WHITE 0xffffff

/* Printable @text inside a quoted string, where Graphviz would expand "\N" and "&lt;". */
static void put_escaped(FILE *out, const char *text, int columns)
{
	AUTO_FREE char *truncated = picture_truncate(text, columns);

	for (const char *at = truncated; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
}

static double part_of_kept(const struct selection *selection, struct tally tally)
{
	return percent_of(tally.weight, selection->kept.weight) / 100;
}

static void put_function(FILE *out, const struct picture *picture, size_t position,
			 const struct graph_function *function, int64_t max_self)
{
	const struct selection *selection = picture->sides.after;
	bool full_names = picture->options.full_names;
	AUTO_FREE char *name = wording_name(function->display_name, full_names);
	AUTO_FREE char *label =
		picture_truncate_name(name, full_names ? LONG_NAME_COLUMNS : NAME_COLUMNS);
	AUTO_FREE char *dso = text_printable(function->display_name->dso);
	AUTO_FREE char *total = picture_format_tally(selection, function->total);
	AUTO_FREE char *self = picture_format_tally(selection, function->self);
	double heat = sqrt(percent_of(function->self.weight, max_self) / 100);
	uint32_t colour = picture_palette_entry(picture_category(function->display_name))->colour;

	fprintf(out, "\tf%zu [label=\"", position);
	put_escaped(out, label, LONG_NAME_COLUMNS);
	fputs(*dso ? "\\n" : "", out);
	put_escaped(out, dso, NAME_COLUMNS);
	fprintf(out, "\\ntotal %s", total);
	if (function->self.weight)
		fprintf(out, "\\nself %s", self);
	fprintf(out, "\" fontsize=%.0f fillcolor=\"#%06x\"]\n",
		MIN_FONT_SIZE + FONT_SIZE_RANGE * heat,
		picture_blend(WHITE, colour, PALEST_FILL + (1 - PALEST_FILL) * heat));
}

static void put_edge(FILE *out, const struct selection *selection, const struct pruned_edge *edge)
{
	double part = part_of_kept(selection, edge->tally);

	fprintf(out, "\tf%u -> f%u [label=\" %.2f%%\" penwidth=%.1f weight=%.0f%s]\n", edge->caller,
		edge->callee, percent_of(edge->tally.weight, selection->total.weight),
		1 + PEN_WIDTH_RANGE * part, 1 + 100 * part, edge->indirect ? " style=dashed" : "");
}

static void put_caption(FILE *out, const struct picture *picture, const struct call_graph *graph,
			const struct pruned_graph *pruned)
{
	AUTO_FREE char *caption = picture_caption(picture);

	fputs("\tlabel=\"", out);
	for (char *rest = caption, *line; *(line = strsep(&rest, "\n"));) {
		put_escaped(out, line, LONG_NAME_COLUMNS);
		fputs("\\l", out);
	}
	if (arrlen(pruned->functions) < arrlen(graph->functions) || pruned->dropped_edges)
		fprintf(out,
			"Shown: %td of %td functions, and %td of the %zu edges between them. "
			"A dashed edge passes through functions left out.\\l",
			arrlen(pruned->functions), arrlen(graph->functions), arrlen(pruned->edges),
			arrlenu(pruned->edges) + pruned->dropped_edges);
	fputs("\"\n", out);
}

void dot_write(FILE *out, const struct picture *picture)
{
	const struct picture_options *options = &picture->options;
	AUTO_CALL_GRAPH struct call_graph *graph = call_graph_create(picture->sides.after);
	CLEANUP(pruned_graph_deinit) struct pruned_graph pruned;
	int64_t max_self = 0;

	if (options->has_percent_limit)
		pruned_graph_init(&pruned, graph, options->percent_limit, 0);
	else
		pruned_graph_init(&pruned, graph, DEFAULT_MIN_PERCENT, DEFAULT_MAX_FUNCTIONS);
	fprintf(out,
		"digraph stacktally {\n"
		"\tgraph [fontname=Helvetica labelloc=t labeljust=l ranksep=0.3 rankdir=%s]\n"
		"\tnode [fontname=Helvetica shape=box style=\"filled,rounded\" color=\"#555b66\"]\n"
		"\tedge [fontname=Helvetica fontsize=10 color=\"#7b828f\"]\n",
		options->inverted ? "BT" : "TB");
	put_caption(out, picture, graph, &pruned);
	if (!graph->functions)
		fputs("\tempty [label=\"" PICTURE_EMPTY_MESSAGE "\" fillcolor=white]\n", out);
	array_for_each(function, pruned.functions)
		max_self = MAX(max_self, (*function)->self.weight);
	for (size_t i = 0; i < arrlenu(pruned.functions); i++)
		put_function(out, picture, i, pruned.functions[i], max_self);
	array_for_each(edge, pruned.edges)
		put_edge(out, graph->selection, edge);
	fputs("}\n", out);
}
