#include "view/json.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/quality.h"
#include "view/json_value.h"

#define UTF8_LEAD_OF_C1 '\xc2'
#define JSON_FLAGS (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

static json_object *new_text(const char *bytes)
{
	AUTO_FREE char *text = text_valid_utf8(bytes);

	return json_object_new_string(text);
}

static void set_percent(json_object *object, const char *key, double percent)
{
	AUTO_FREE char *digits = xasprintf("%.4f", percent);

	json_set(object, key, json_object_new_double_s(percent, digits));
}

/* Writes @value less its last @withheld bytes, and releases it. */
static void emit_start(FILE *out, json_object *value, size_t withheld)
{
	const char *text = json_object_to_json_string_ext(value, JSON_FLAGS);

	if (!text)
		out_of_memory();
	/* json-c leaves U+0080 to U+009F as they are, and a terminal would obey them. */
	for (const char *lead; (lead = strchr(text, UTF8_LEAD_OF_C1)); text = lead + 2) {
		fwrite(text, 1, lead - text, out);
		fprintf(out, "\\u%04x", (unsigned char)lead[1]);
	}
	fwrite(text, 1, strlen(text) - withheld, out);
	json_object_put(value);
}

/* Documents are written a piece at a time, so that their size costs no memory. */
static void emit(FILE *out, const char *before, json_object *value)
{
	fputs(before, out);
	emit_start(out, value, 0);
}

static json_object *with_tally(json_object *object, const struct selection *selection,
			       struct tally tally)
{
	json_set_number(object, "weight", tally.weight);
	set_percent(object, "percent", percent_of(tally.weight, selection->total.weight));
	if (selection->count_column >= 0)
		json_set_number(object, "samples", tally.count);
	return object;
}

static json_object *new_tally(const struct selection *selection, struct tally tally)
{
	return with_tally(json_object_new_object(), selection, tally);
}

static json_object *new_display_name(const struct display_name *display_name)
{
	json_object *object = json_object_new_object();

	json_set(object, "name", new_text(display_name->text));
	if (*display_name->dso)
		json_set(object, "dso", new_text(display_name->dso));
	if (display_name->inlined)
		json_set(object, "inlined", json_object_new_boolean(true));
	if (display_name->kind == CODE_KERNEL)
		json_set(object, "kernel", json_object_new_boolean(true));
	return object;
}

static json_object *new_keys(const struct sort_keys *keys, const struct display_name *const *cells)
{
	json_object *object = json_object_new_object();

	for (size_t key = 0; key < keys->count; key++)
		json_set(object, keys->keys[key]->name, new_display_name(cells[key]));
	return object;
}

static json_object *new_path(const struct display_name **path)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < arrlenu(path); i++)
		json_append(array, new_display_name(path[i]));
	return array;
}

static json_object *new_summary(const struct selection *selection)
{
	struct quality quality = profile_quality(selection->source);
	json_object *object = json_object_new_object();

	json_set(object, "event", new_text(selection->event));
	json_set(object, "unit", new_text(selection->unit));
	json_set_number(object, "total", selection->total.weight);
	json_set(object, "whole", new_tally(selection, selection->whole));
	json_set(object, "kept", new_tally(selection, selection->kept));
	json_set_number(object, "lost", (int64_t)quality.lost);
	json_set_number(object, "truncated", (int64_t)quality.truncated.samples);
	json_set_number(object, "unnamed", (int64_t)quality.unnamed.samples);
	return object;
}

static json_object *new_marker(enum branch_kind kind)
{
	json_object *object = json_object_new_object();

	json_set(object, "name",
		 new_text(kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED));
	return object;
}

struct open_list {
	struct branch *branches;
	size_t written;
};

/* Writes @object, leaving it open inside its list of @node's branches. */
static struct open_list open_branches(FILE *out, json_object *object, const struct report *report,
				      struct call_tree *tree, struct call_node *node)
{
	emit_start(out, object, strlen("}"));
	fputs(",\"branches\":[", out);
	return (struct open_list){ pruned_branches(tree, node, &report->pruning) };
}

/* A tree can be too deep for recursion, ours or json-c's. */
static void emit_with_tree(FILE *out, json_object *row, const struct report *report,
			   struct call_tree *tree)
{
	struct open_list *lists = NULL;

	arrput(lists, open_branches(out, row, report, tree, call_tree_root(tree)));
	while (arrlen(lists)) {
		struct open_list *list = &arrlast(lists);

		if (list->written == arrlenu(list->branches)) {
			fputs("]}", out);
			arrfree(list->branches);
			(void)arrpop(lists);
			continue;
		}
		fputs(list->written ? "," : "", out);

		struct branch branch = list->branches[list->written++];
		json_object *object = branch.node ? new_display_name(branch.node->display_name) :
						    new_marker(branch.kind);

		with_tally(object, report->selection, branch.tally);
		if (branch.node)
			arrput(lists, open_branches(out, object, report, tree, branch.node));
		else
			emit(out, "", object);
	}
	arrfree(lists);
}

static json_object *new_chains(const struct report *report, struct call_tree *tree)
{
	struct branch *chains = pruned_chains(tree, &report->pruning);
	json_object *array = json_object_new_array();

	array_for_each(chain, chains) {
		const struct display_name **path = chain->node ? call_node_path(chain->node) : NULL;
		json_object *object = new_tally(report->selection, chain->tally);
		json_object *frames = new_path(path);

		if (!chain->node)
			json_append(frames, new_marker(chain->kind));
		json_set(object, "frames", frames);
		json_append(array, object);
		arrfree(path);
	}
	arrfree(chains);
	return array;
}

static void emit_row(FILE *out, const struct report *report, const struct report_line *line)
{
	AUTO_CALL_TREE struct call_tree *tree = report_line_tree(report, line);
	enum graph_type type = report->options.graph.type;
	json_object *object = json_object_new_object();
	const struct display_name *cells[MAX_SORT_KEYS];

	histogram_cells(line->histogram, line->row, cells);
	json_set(object, "keys", new_keys(&line->histogram->options.keys, cells));
	if (report->options.rows.children)
		json_set(object, "children", new_tally(report->selection, line->row->children));
	json_set(object, "self", new_tally(report->selection, line->row->self));
	if (tree && (type == GRAPH_FRACTAL || type == GRAPH_ABSOLUTE)) {
		emit_with_tree(out, object, report, tree);
		return;
	}
	if (tree)
		json_set(object, "chains", new_chains(report, tree));
	emit(out, "", object);
}

void json_write_report(FILE *out, const struct report *report)
{
	emit(out, "{\"profile\":", new_summary(report->selection));
	fprintf(out, ",\n\"order\":\"%s\",\"hidden_rows\":%zu,\"rows\":[",
		report->options.graph.order == ORDER_CALLER ? "caller" : "callee",
		report->hidden_rows);
	for (size_t i = 0; i < arrlenu(report->lines) && !ferror(out); i++) {
		fputs(i ? ",\n" : "\n", out);
		emit_row(out, report, &report->lines[i]);
	}
	fputs("\n]}\n", out);
}

static json_object *new_edges(const struct selection *selection, const struct call_edge *edges,
			      bool callers, double percent_limit)
{
	json_object *array = json_object_new_array();

	array_for_each(edge, edges) {
		if (percent_of(edge->tally.weight, selection->total.weight) < percent_limit)
			break;
		json_append(array,
			    with_tally(new_display_name(callers ? edge->caller : edge->callee),
				       selection, edge->tally));
	}
	return array;
}

void json_write_calls(FILE *out, const struct call_graph *graph, double percent_limit)
{
	const struct selection *selection = graph->selection;

	emit(out, "{\"profile\":", new_summary(selection));
	fputs(",\n\"functions\":[", out);
	array_for_each(function, graph->functions) {
		if (ferror(out) ||
		    percent_of(function->total.weight, selection->total.weight) < percent_limit)
			break;

		json_object *object = new_display_name(function->display_name);

		json_set(object, "total", new_tally(selection, function->total));
		json_set(object, "self", new_tally(selection, function->self));
		json_set(object, "recursive", json_object_new_boolean(function->recursive));
		json_set(object, "callers",
			 new_edges(selection, function->callers, true, percent_limit));
		json_set(object, "callees",
			 new_edges(selection, function->callees, false, percent_limit));
		emit(out, function == graph->functions ? "\n" : ",\n", object);
	}
	fputs("\n]}\n", out);
}

static json_object *new_change(const struct comparison *comparison, const struct change *change)
{
	json_object *object = json_object_new_object();

	json_set(object, "before", new_tally(comparison->before, change->before));
	json_set(object, "after", new_tally(comparison->after, change->after));
	set_percent(object, "change", change->points);
	if (comparison_knows_noise(comparison))
		json_set(object, "noise", json_object_new_boolean(change->within_noise));
	return object;
}

void json_write_diff(FILE *out, const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;

	emit(out, "{\"before\":", new_summary(comparison->before));
	emit(out, ",\n\"after\":", new_summary(comparison->after));
	emit(out, ",\n\"absolute\":", json_object_new_boolean(comparison->absolute));
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < diff->shown_rows && !ferror(out); i++) {
		const struct diff_row *row = &diff->rows[i];
		json_object *object = json_object_new_object();
		const struct display_name *cells[MAX_SORT_KEYS];

		histogram_cells(row->histogram, row->row, cells);
		json_set(object, "keys", new_keys(&diff->options.rows.keys, cells));
		if (diff->options.rows.children)
			json_set(object, "children", new_change(comparison, &row->children));
		json_set(object, "self", new_change(comparison, &row->self));
		emit(out, i ? ",\n" : "\n", object);
	}
	fputs("\n],\"paths\":[", out);
	for (size_t i = 0; i < arrlenu(diff->paths) && !ferror(out); i++) {
		const struct display_name **path =
			call_node_path(diff_node_either(&diff->paths[i]));
		json_object *object = new_change(comparison, &diff->paths[i].self);

		json_set(object, "frames", new_path(path));
		emit(out, i ? ",\n" : "\n", object);
		arrfree(path);
	}
	fputs("\n]}\n", out);
}
