#include "graph/drawn_trees.h"

#include "base/containers.h"

#define NEARLY_ALL_PERCENT 90

void drawn_trees_deinit(struct drawn_trees *drawn)
{
	interner_deinit(&drawn->functions);
	arrfree(drawn->weights);
}

/* Whether the rest of @row would be too small to show, and is small beside @part too. */
static bool is_nearly_all(const struct report *report, int64_t part, const struct row *row)
{
	int64_t all = row->children.weight;

	return percent_of(part, all) >= NEARLY_ALL_PERCENT &&
	       percent_of(all - part, report->pruning.total) < report->options.percent_limit;
}

/* NULL where no branch of @node shows a function. */
static const struct call_node *heaviest_shown(const struct report *report, struct call_tree *tree,
					      struct call_node *node)
{
	struct branch *branches = pruned_branches(tree, node, &report->pruning);
	const struct call_node *heaviest = NULL;

	array_for_each(branch, branches)
		heaviest = heaviest ?: branch->node;
	arrfree(branches);
	return heaviest;
}

static int64_t *drawn_weight(struct drawn_trees *drawn, const struct row *row,
			     const struct display_name *function)
{
	uint32_t key[] = { row->group, function->id };
	uint32_t id = interner_add(&drawn->functions, key, sizeof(key));

	if (id == arrlenu(drawn->weights))
		arrput(drawn->weights, 0);
	return &drawn->weights[id];
}

static void note_drawn(struct drawn_trees *drawn, const struct row *row, struct call_tree *tree,
		       struct call_node *top)
{
	struct call_node **pending = NULL;

	arrput(pending, top);
	while (arrlen(pending)) {
		struct call_node *node = arrpop(pending);
		struct branch *branches = pruned_branches(tree, node, &drawn->report->pruning);
		int64_t *weight = drawn_weight(drawn, row, node->display_name);

		array_for_each(branch, branches) {
			if (branch->node) {
				*weight = MAX(*weight, node->total.weight);
				arrput(pending, branch->node);
			}
		}
		arrfree(branches);
	}
	arrfree(pending);
}

/* What can be told without building the tree. */
static bool is_drawn_already(struct drawn_trees *drawn, const struct report_line *line)
{
	const struct report *report = drawn->report;
	int key = sort_keys_find(&line->histogram->options.keys, "sym");

	if (key < 0 || !report->pruning.most_forks)
		return false;

	const struct display_name *function = histogram_cell(line->histogram, line->row, key);

	return is_nearly_all(report, *drawn_weight(drawn, line->row, function), line->row);
}

static bool says_something(const struct report *report, const struct row *row,
			   struct call_tree *tree)
{
	struct call_nodes first = call_tree_children(tree, call_tree_root(tree));

	if (first.count != 1 || sort_keys_find(&report->options.rows.keys, "sym") < 0)
		return true;

	const struct call_node *next = heaviest_shown(report, tree, first.nodes);

	/* Functions that recurse through each other would each leave the tree to the other. */
	return next && (!report_trees_continue(report) || row->recursive ||
			!is_nearly_all(report, next->total.weight, row));
}

struct call_tree *drawn_trees_next(struct drawn_trees *drawn, const struct report_line *line)
{
	const struct report *report = drawn->report;

	if (is_drawn_already(drawn, line))
		return NULL;

	AUTO_CALL_TREE struct call_tree *tree = report_line_tree(report, line);

	if (!tree || !says_something(report, line->row, tree))
		return NULL;
	if (report->pruning.most_forks)
		note_drawn(drawn, line->row, tree,
			   call_tree_children(tree, call_tree_root(tree)).nodes);
	return TAKE(tree);
}
