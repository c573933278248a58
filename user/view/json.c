#include "view/json.h"

#include <json.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/quality.h"

#define JSON_FLAGS (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

static json_object *new_text(const char *bytes)
{
	AUTO_FREE char *text = text_valid_utf8(bytes);

	return json_object_new_string(text);
}

static void set(json_object *object, const char *key, json_object *value)
{
	if (!object || json_object_object_add(object, key, value))
		out_of_memory();
}

static void append(json_object *array, json_object *value)
{
	if (!array || json_object_array_add(array, value))
		out_of_memory();
}

static void set_number(json_object *object, const char *key, int64_t number)
{
	set(object, key, json_object_new_int64(number));
}

static void set_percent(json_object *object, const char *key, double percent)
{
	AUTO_FREE char *digits = xasprintf("%.4f", percent);

	set(object, key, json_object_new_double_s(percent, digits));
}

/* Writes @value after @before, and releases it. Documents are written a row at a time. */
static void emit(FILE *out, const char *before, json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_FLAGS);

	if (!text)
		out_of_memory();
	fprintf(out, "%s%s", before, text);
	json_object_put(value);
}

static json_object *with_tally(json_object *object, const struct selection *selection,
			       struct tally tally)
{
	set_number(object, "weight", tally.weight);
	set_percent(object, "percent", percent_of(tally.weight, selection->total.weight));
	if (selection->count_column >= 0)
		set_number(object, "samples", tally.count);
	return object;
}

static json_object *new_tally(const struct selection *selection, struct tally tally)
{
	return with_tally(json_object_new_object(), selection, tally);
}

static json_object *new_term(const struct term *term)
{
	json_object *object = json_object_new_object();

	set(object, "name", new_text(term->text));
	if (*term->dso)
		set(object, "dso", new_text(term->dso));
	if (term->inlined)
		set(object, "inlined", json_object_new_boolean(true));
	if (term->kind == CODE_KERNEL)
		set(object, "kernel", json_object_new_boolean(true));
	return object;
}

static json_object *new_keys(const struct sort_keys *keys, const struct term *const *cells)
{
	json_object *object = json_object_new_object();

	for (size_t key = 0; key < keys->count; key++)
		set(object, keys->keys[key]->name, new_term(cells[key]));
	return object;
}

static json_object *new_path(const struct term **path)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < arrlenu(path); i++)
		append(array, new_term(path[i]));
	return array;
}

static json_object *new_summary(const struct selection *selection)
{
	struct quality quality = profile_quality(selection->source);
	json_object *object = json_object_new_object();

	set(object, "event", new_text(selection->event));
	set(object, "unit", new_text(selection->unit));
	set_number(object, "total", selection->total.weight);
	set(object, "whole", new_tally(selection, selection->whole));
	set(object, "kept", new_tally(selection, selection->kept));
	set_number(object, "lost", (int64_t)quality.lost);
	set_number(object, "truncated", (int64_t)quality.truncated);
	set_number(object, "unnamed", (int64_t)quality.unnamed);
	return object;
}

static json_object *new_marker(enum branch_kind kind)
{
	json_object *object = json_object_new_object();

	set(object, "name", new_text(kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED));
	return object;
}

static json_object *new_branches(const struct report *report, struct call_tree *tree,
				 struct call_node *node)
{
	struct branch *branches = pruned_branches(tree, node, &report->pruning);
	json_object *array = json_object_new_array_ext((int)arrlen(branches) + 1);

	array_for_each(branch, branches) {
		json_object *object =
			branch->node ? new_term(branch->node->term) : new_marker(branch->kind);

		append(array, with_tally(object, report->selection, branch->tally));
		if (branch->node)
			set(object, "branches", new_branches(report, tree, branch->node));
	}
	arrfree(branches);
	return array;
}

static json_object *new_chains(const struct report *report, struct call_tree *tree)
{
	struct branch *chains = pruned_chains(tree, &report->pruning);
	json_object *array = json_object_new_array();

	array_for_each(chain, chains) {
		const struct term **path = chain->node ? call_node_path(chain->node) : NULL;
		json_object *object = new_tally(report->selection, chain->tally);
		json_object *frames = new_path(path);

		if (!chain->node)
			append(frames, new_marker(chain->kind));
		set(object, "frames", frames);
		append(array, object);
		arrfree(path);
	}
	arrfree(chains);
	return array;
}

static json_object *new_row(const struct report *report, const struct report_line *line)
{
	AUTO_CALL_TREE struct call_tree *tree = report_line_tree(report, line);
	enum graph_type type = report->options.graph.type;
	json_object *object = json_object_new_object();
	const struct term *cells[MAX_SORT_KEYS];

	histogram_cells(line->histogram, line->row, cells);
	set(object, "keys", new_keys(&line->histogram->options.keys, cells));
	if (report->options.rows.children)
		set(object, "children", new_tally(report->selection, line->row->children));
	set(object, "self", new_tally(report->selection, line->row->self));
	if (tree && (type == GRAPH_FLAT || type == GRAPH_FOLDED))
		set(object, "chains", new_chains(report, tree));
	else if (tree)
		set(object, "branches", new_branches(report, tree, call_tree_root(tree)));
	return object;
}

void json_write_report(FILE *out, const struct report *report)
{
	emit(out, "{\"profile\":", new_summary(report->selection));
	fprintf(out, ",\n\"order\":\"%s\",\"hidden_rows\":%zu,\"rows\":[",
		report->options.graph.order == ORDER_CALLER ? "caller" : "callee",
		report->hidden_rows);
	for (size_t i = 0; i < arrlenu(report->lines) && !ferror(out); i++)
		emit(out, i ? ",\n" : "\n", new_row(report, &report->lines[i]));
	fputs("\n]}\n", out);
}
