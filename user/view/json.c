#include "view/json.h"

#include "base/containers.h"
#include "profile/quality.h"
#include "view/json_tree.h"
#include "view/json_writer.h"

static json_object *new_tally(const struct selection *selection, struct tally tally)
{
	return json_with_tally(json_object_new_object(), selection, tally);
}

static json_object *new_keys(const struct sort_keys *keys, const struct display_name *const *cells)
{
	json_object *object = json_object_new_object();

	for (size_t key = 0; key < keys->count; key++)
		json_set(object, keys->keys[key]->name, json_new_name(cells[key]));
	return object;
}

static json_object *new_path(const struct display_name **path)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < arrlenu(path); i++)
		json_append(array, json_new_name(path[i]));
	return array;
}

static json_object *new_summary(const struct selection *selection)
{
	struct quality quality = profile_quality(selection->source);
	json_object *object = json_object_new_object();

	json_set(object, "event", json_new_text(selection->event));
	json_set(object, "unit", json_new_text(selection->unit));
	json_set_number(object, "total", selection->total.weight);
	json_set(object, "whole", new_tally(selection, selection->whole));
	json_set(object, "kept", new_tally(selection, selection->kept));
	json_set_number(object, "lost", (int64_t)quality.lost);
	json_set_number(object, "truncated", (int64_t)quality.truncated.samples);
	json_set_number(object, "unnamed", (int64_t)quality.unnamed.samples);
	return object;
}

static json_object *new_row(const struct report *report, const struct report_line *line)
{
	json_object *object = json_object_new_object();
	const struct display_name *cells[MAX_SORT_KEYS];

	histogram_cells(line->histogram, line->row, cells);
	json_set(object, "keys", new_keys(&line->histogram->options.keys, cells));
	if (report->options.rows.children)
		json_set(object, "children", new_tally(report->selection, line->row->children));
	json_set(object, "self", new_tally(report->selection, line->row->self));
	return object;
}

void json_write_report(FILE *out, const struct report *report, bool compact)
{
	CLEANUP(json_trees_deinit) struct json_trees trees = { out, report };

	json_emit(out, "{\"profile\":", new_summary(report->selection));
	fprintf(out, ",\n\"order\":\"%s\",\"hidden_rows\":%zu,\"rows\":[",
		report->options.graph.order == ORDER_CALLER ? "caller" : "callee",
		report->hidden_rows);
	for (size_t i = 0; i < arrlenu(report->lines) && !ferror(out); i++) {
		AUTO_FREE char *row = json_open_object(new_row(report, &report->lines[i]));

		fprintf(out, "%s\n%s", i ? "," : "", row);
		if (!compact)
			json_trees_write_row(&trees, &report->lines[i]);
		fputc('}', out);
	}
	fputs("\n]", out);
	if (compact)
		json_trees_write_shared(&trees);
	fputs("}\n", out);
}

static void set_sides(json_object *row, const char *key, const char *ipc_key,
		      const struct side_by_side *table, const struct tally *tallies)
{
	json_object *array = json_object_new_array();
	double ipc = side_by_side_ipc(table, tallies);

	for (size_t side = 0; side < table->count; side++)
		json_append(array, new_tally(table->selections[side], tallies[side]));
	json_set(row, key, array);
	if (ipc >= 0)
		json_set_percent(row, ipc_key, ipc);
}

void json_write_side_by_side(FILE *out, const struct side_by_side *table)
{
	for (size_t side = 0; side < table->count; side++)
		json_emit(out, side ? ",\n" : "{\"profiles\":[",
			  new_summary(table->selections[side]));
	fprintf(out, "],\n\"hidden_rows\":%zu,\"rows\":[", table->hidden_rows);
	for (size_t i = 0; i < arrlenu(table->rows) && !ferror(out); i++) {
		const struct joined_row *row = &table->rows[i];
		json_object *object = json_object_new_object();
		const struct display_name *cells[MAX_SORT_KEYS];

		histogram_cells(row->histogram, row->row, cells);
		json_set(object, "keys", new_keys(&table->options.keys, cells));
		if (table->options.children)
			set_sides(object, "children", "children_ipc", table, row->children);
		set_sides(object, "self", "self_ipc", table, row->self);
		json_emit(out, i ? ",\n" : "\n", object);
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
			    json_with_tally(json_new_name(callers ? edge->caller : edge->callee),
					    selection, edge->tally));
	}
	return array;
}

void json_write_calls(FILE *out, const struct call_graph *graph, double percent_limit)
{
	const struct selection *selection = graph->selection;

	json_emit(out, "{\"profile\":", new_summary(selection));
	fputs(",\n\"functions\":[", out);
	array_for_each(function, graph->functions) {
		if (ferror(out) ||
		    percent_of(function->total.weight, selection->total.weight) < percent_limit)
			break;

		json_object *object = json_new_name(function->display_name);

		json_set(object, "total", new_tally(selection, function->total));
		json_set(object, "self", new_tally(selection, function->self));
		json_set(object, "recursive", json_object_new_boolean(function->recursive));
		json_set(object, "callers",
			 new_edges(selection, function->callers, true, percent_limit));
		json_set(object, "callees",
			 new_edges(selection, function->callees, false, percent_limit));
		json_emit(out, function == graph->functions ? "\n" : ",\n", object);
	}
	fputs("\n]}\n", out);
}

static json_object *new_change(const struct comparison *comparison, const struct change *change)
{
	json_object *object = json_object_new_object();

	json_set(object, "before", new_tally(comparison->before, change->before));
	json_set(object, "after", new_tally(comparison->after, change->after));
	json_set_percent(object, "change", change->points);
	if (comparison_knows_noise(comparison))
		json_set(object, "noise", json_object_new_boolean(change->within_noise));
	return object;
}

void json_write_diff(FILE *out, const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;

	json_emit(out, "{\"before\":", new_summary(comparison->before));
	json_emit(out, ",\n\"after\":", new_summary(comparison->after));
	json_emit(out, ",\n\"absolute\":", json_object_new_boolean(comparison->absolute));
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
		json_emit(out, i ? ",\n" : "\n", object);
	}
	fputs("\n],\"paths\":[", out);
	for (size_t i = 0; i < arrlenu(diff->paths) && !ferror(out); i++) {
		const struct display_name **path =
			call_node_path(diff_node_either(&diff->paths[i]));
		json_object *object = new_change(comparison, &diff->paths[i].self);

		json_set(object, "frames", new_path(path));
		json_emit(out, i ? ",\n" : "\n", object);
		arrfree(path);
	}
	fputs("\n]}\n", out);
}
