#include "graph/report.h"

#include "base/containers.h"

/* A short report of more rows is abridged. Its trees then fit a terminal of usual width. */
#define MOST_UNABRIDGED_ROWS 40
#define ABRIDGED_FORKS 5

static bool is_shown(const struct report *report, const struct row *row)
{
	return percent_of(row->children.weight, report->selection->total.weight) >=
	       report->options.percent_limit;
}

/* The rows of one level of a hierarchy, by the row above that they are nested in. */
struct nesting {
	struct interner parents;
	/* By parent id, an stb_ds array. */
	const struct row ***rows;
};

static uint32_t intern_prefix(struct nesting *nesting, const struct histogram *histogram,
			      const struct row *row, size_t length)
{
	display_name_id prefix[MAX_SORT_KEYS];

	for (size_t key = 0; key < length; key++)
		prefix[key] = histogram_cell(histogram, row, key)->id;

	uint32_t id = interner_add(&nesting->parents, prefix, length * sizeof(*prefix));

	if (id == arrlenu(nesting->rows))
		arrput(nesting->rows, NULL);
	return id;
}

static void add_nested_lines(struct report *report, struct nesting *nestings, size_t level,
			     const struct row *parent)
{
	const struct histogram *above = level ? report->levels[level - 1] : NULL;
	uint32_t id = intern_prefix(&nestings[level], above, parent, level);

	for (size_t i = 0; i < arrlenu(nestings[level].rows[id]); i++) {
		const struct row *row = nestings[level].rows[id][i];

		arrput(report->lines, ((struct report_line){ report->levels[level], row, level }));
		if (level + 1 < arrlenu(report->levels))
			add_nested_lines(report, nestings, level + 1, row);
	}
}

static void build_hierarchy(struct report *report)
{
	struct histogram_options options = report->options.rows;
	struct nesting nestings[MAX_SORT_KEYS] = {};

	for (size_t level = 0; level < report->options.rows.keys.count; level++) {
		options.keys.count = level + 1;

		struct histogram *histogram = histogram_create(report->selection, &options);

		arrput(report->levels, histogram);
		array_for_each(row, histogram->rows) {
			uint32_t id = intern_prefix(&nestings[level], histogram, row, level);

			if (is_shown(report, row))
				arrput(nestings[level].rows[id], row);
			else
				report->hidden_rows++;
		}
	}
	add_nested_lines(report, nestings, 0, NULL);
	for (struct nesting *nesting = nestings; nesting < nestings + MAX_SORT_KEYS; nesting++) {
		array_for_each(rows, nesting->rows)
			arrfree(*rows);
		arrfree(nesting->rows);
		interner_deinit(&nesting->parents);
	}
}

static void build_list(struct report *report)
{
	struct histogram *histogram = histogram_create(report->selection, &report->options.rows);

	arrput(report->levels, histogram);
	array_for_each(row, histogram->rows) {
		if (is_shown(report, row))
			arrput(report->lines, ((struct report_line){ histogram, row, 0 }));
		else
			report->hidden_rows++;
	}
}

struct report *report_create(const struct selection *selection,
			     const struct report_options *options)
{
	struct report *report = xcalloc(1, sizeof(*report));
	struct call_graph_option *graph = &report->options.graph;
	bool top_down = options->rows.children ||
			sort_keys_have_scope(&options->rows.keys, KEY_ENTRY_POINT);

	report->selection = selection;
	report->options = *options;
	if (!graph->has_order)
		graph->order = top_down ? ORDER_CALLER : ORDER_CALLEE;
	if (!graph->has_threshold)
		graph->threshold = DEFAULT_THRESHOLD_PERCENT;
	if (sort_keys_have_edges(&options->rows.keys))
		graph->type = GRAPH_NONE;
	report->pruning = (struct pruning){
		.least_percent_of_parent = graph->type == GRAPH_FRACTAL ? graph->threshold : 0,
		.least_percent_of_total = MAX(graph->type == GRAPH_FRACTAL ? 0 : graph->threshold,
					      options->least_branch_percent),
		.total = selection->total.weight,
		.limit = graph->limit,
	};
	if (options->hierarchy)
		build_hierarchy(report);
	else
		build_list(report);
	report->abridged = options->brief && arrlen(report->lines) > MOST_UNABRIDGED_ROWS;
	report->pruning.prunes_self = report->abridged;
	if (report->abridged && report_trees_continue(report))
		report->pruning.most_forks = ABRIDGED_FORKS;
	return report;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	for (size_t level = 0; level < arrlenu(report->levels); level++)
		histogram_destroy(report->levels[level]);
	arrfree(report->levels);
	arrfree(report->lines);
	free(report);
}

struct call_tree *report_line_tree(const struct report *report, const struct report_line *line)
{
	const struct call_graph_option *graph = &report->options.graph;

	if (graph->type == GRAPH_NONE || line->histogram != arrlast(report->levels))
		return NULL;
	return histogram_row_tree(line->histogram, line->row, graph->granularity, graph->order);
}

bool report_trees_continue(const struct report *report)
{
	const struct report_options *options = &report->options;
	const struct sort_keys *keys = &options->rows.keys;

	return options->rows.children && options->graph.order == ORDER_CALLER &&
	       !report->selection->row_frames && sort_keys_find(keys, "sym") >= 0 &&
	       sort_keys_find(keys, "srcline") < 0 && sort_keys_find(keys, "srcfile") < 0;
}

static int compare_self(const void *left, const void *right)
{
	const struct report_line *a = left, *b = right;

	return tally_compare(a->row->self, b->row->self) ?: a->row < b->row ? -1 : 1;
}

struct report_line *report_lines_by_self(const struct report *report)
{
	struct report_line *lines = NULL;

	array_for_each(line, report->lines) {
		if (line->row->self.weight && line->histogram == arrlast(report->levels))
			arrput(lines, *line);
	}
	if (lines)
		qsort(lines, arrlenu(lines), sizeof(*lines), compare_self);
	return lines;
}
