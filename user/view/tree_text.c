#include "view/tree_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"

#define TREE_MARGIN "            "

struct drawing {
	const struct terminal *terminal;
	const struct report *report;
	struct call_tree *tree;
	bool full_names;
	/* What each line starts with: an stb_ds array of blanks and bars, with no zero byte. */
	char *margin;
};

static char *word_value(const struct drawing *drawing, struct tally tally, int64_t parent)
{
	const struct report *report = drawing->report;
	bool fractal = report->options.graph.type == GRAPH_FRACTAL;

	switch (report->options.graph.value) {
	case VALUE_PERIOD:
		return wording_weight(report->selection, tally.weight);
	case VALUE_COUNT:
		return xasprintf("%" PRId64, tally.count);
	default:
		return xasprintf("%.2f%%", percent_of(tally.weight,
						      fractal ? parent : report->pruning.total));
	}
}

/* Returns its width. */
static size_t print_value(const struct drawing *drawing, struct tally tally, int64_t parent)
{
	AUTO_FREE char *value = word_value(drawing, tally, parent);
	double share = percent_of(tally.weight, drawing->report->pruning.total);

	terminal_print(drawing->terminal, wording_heat(share), "%s", value);
	return strlen(value);
}

static void print_name(const struct drawing *drawing, const struct branch *branch)
{
	if (branch->kind == BRANCH_NODE) {
		AUTO_FREE char *name =
			wording_name(branch->node->display_name, drawing->full_names);

		fputs(name, drawing->terminal->stream);
	} else {
		terminal_print(drawing->terminal, COLOUR_DIM, "%s",
			       branch->kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED);
	}
	if (branch->kind == BRANCH_TOO_DEEP)
		terminal_print(drawing->terminal, COLOUR_DIM, " see its row");
}

/* Ends the line before, which is left open for a mark to follow. */
static void start_line(const struct drawing *drawing, const char *text)
{
	fprintf(drawing->terminal->stream, "\n" TREE_MARGIN "%.*s%s", (int)arrlen(drawing->margin),
		drawing->margin ?: "", text);
}

static void widen_margin(struct drawing *drawing, char first, size_t blanks)
{
	arrput(drawing->margin, first);
	memset(arraddnptr(drawing->margin, blanks), ' ', blanks);
}

static struct branch *branches_of(const struct drawing *drawing, struct call_node *node)
{
	return pruned_branches(drawing->tree, node, &drawing->report->pruning);
}

static void draw_below(struct drawing *drawing, struct call_node *node);

static void draw_fork(struct drawing *drawing, const struct call_node *node,
		      struct branch *branches)
{
	size_t margin_length = arrlenu(drawing->margin);

	array_for_each(branch, branches) {
		bool last = branch == &arrlast(branches);

		start_line(drawing, last ? " --" : "|--");

		size_t width = print_value(drawing, branch->tally, node->total.weight);

		fputs("--", drawing->terminal->stream);
		print_name(drawing, branch);
		if (branch->kind != BRANCH_NODE)
			continue;
		widen_margin(drawing, last ? ' ' : '|', width + strlen("----"));
		draw_below(drawing, branch->node);
		arrsetlen(drawing->margin, margin_length);
	}
}

/* The column of frames that follow @node without a fork, and then the fork. */
static void draw_below(struct drawing *drawing, struct call_node *node)
{
	while (node && !ferror(drawing->terminal->stream)) {
		struct branch *branches = branches_of(drawing, node);

		if (arrlen(branches) == 1) {
			if (drawing->report->abridged && node->parent && !branches->node)
				fputc(' ', drawing->terminal->stream);
			else
				start_line(drawing, node->parent ? "" : "---");
			if (!node->parent)
				widen_margin(drawing, ' ', 2);
			print_name(drawing, branches);
			node = branches->node;
		} else {
			draw_fork(drawing, node, branches);
			node = NULL;
		}
		arrfree(branches);
	}
}

void tree_text_print_path(FILE *out, const struct display_name **path, const char *separator,
			  bool full_names)
{
	for (size_t i = 0; i < arrlenu(path); i++) {
		AUTO_FREE char *name = wording_name(path[i], full_names);

		/* A name must not pass for two frames of a folded line. */
		for (char *at = name; *separator == ';' && (at = strchr(at, ';'));)
			*at = ':';
		fprintf(out, "%s%s", i ? separator : "", name);
	}
	fputc('\n', out);
}

static void draw_chains(const struct drawing *drawing, bool flat)
{
	static const char next_frame[] = "\n" TREE_MARGIN "    ";
	struct branch *chains = pruned_chains(drawing->tree, &drawing->report->pruning);
	FILE *out = drawing->terminal->stream;

	array_for_each(chain, chains) {
		fputs(flat ? TREE_MARGIN : "", out);
		print_value(drawing, chain->tally, 0);
		fputs(flat ? next_frame : " ", out);
		if (chain->kind == BRANCH_NODE) {
			const struct display_name **path = call_node_path(chain->node);

			tree_text_print_path(out, path, flat ? next_frame : ";",
					     drawing->full_names);
			arrfree(path);
		} else {
			print_name(drawing, chain);
			fputc('\n', out);
		}
	}
	arrfree(chains);
}

void tree_text_print(const struct terminal *terminal, const struct report *report,
		     struct call_tree *tree, bool full_names)
{
	struct drawing drawing = { terminal, report, tree, full_names };
	enum graph_type type = report->options.graph.type;

	if (type == GRAPH_FLAT || type == GRAPH_FOLDED) {
		draw_chains(&drawing, type == GRAPH_FLAT);
	} else {
		fputs(TREE_MARGIN "|", terminal->stream);
		draw_below(&drawing, call_tree_root(tree));
		fputc('\n', terminal->stream);
		arrfree(drawing.margin);
	}
	if (type != GRAPH_FOLDED)
		fputc('\n', terminal->stream);
}
