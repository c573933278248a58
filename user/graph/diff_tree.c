#include "graph/diff_tree.h"

#include <string.h>

#include "base/containers.h"

void diff_tree_init(struct diff_tree *tree, const struct comparison *comparison,
		    enum call_order order)
{
	tree->comparison = comparison;
	tree->before = call_tree_of_selection(comparison->before, GRANULARITY_FUNCTION, order);
	tree->after = call_tree_of_selection(comparison->after, GRANULARITY_FUNCTION, order);
}

void diff_tree_deinit(struct diff_tree *tree)
{
	call_tree_destroy(tree->before);
	call_tree_destroy(tree->after);
}

static struct diff_node pair_up(const struct diff_tree *tree, struct call_node *before,
				struct call_node *after)
{
	static const struct call_node absent;
	const struct call_node *first = before ?: &absent, *second = after ?: &absent;

	return (struct diff_node){ before, after,
				   change_between(tree->comparison, first->total, second->total),
				   change_between(tree->comparison, first->self, second->self) };
}

struct diff_node diff_tree_root(const struct diff_tree *tree)
{
	return pair_up(tree, call_tree_root(tree->before), call_tree_root(tree->after));
}

static int compare_names(const void *left, const void *right)
{
	const struct call_node *const *a = left, *const *b = right;

	return strcmp((*a)->display_name->text, (*b)->display_name->text);
}

/* Ends with NULL. */
static struct call_node **children_by_name(struct call_tree *tree, struct call_node *node)
{
	struct call_nodes children = node ? call_tree_children(tree, node) : (struct call_nodes){};
	struct call_node **sorted = xcalloc(children.count + 1, sizeof(*sorted));

	for (size_t i = 0; i < children.count; i++)
		sorted[i] = &children.nodes[i];
	qsort(sorted, children.count, sizeof(*sorted), compare_names);
	return sorted;
}

struct diff_node *diff_tree_children(const struct diff_tree *tree, const struct diff_node *node)
{
	AUTO_FREE struct call_node **before = children_by_name(tree->before, node->before);
	AUTO_FREE struct call_node **after = children_by_name(tree->after, node->after);
	struct diff_node *children = NULL;

	for (struct call_node **first = before, **second = after; *first || *second;) {
		int order = *first && *second ? compare_names(first, second) : *first ? -1 : 1;
		struct diff_node child =
			pair_up(tree, order <= 0 ? *first : NULL, order >= 0 ? *second : NULL);

		arrput(children, child);
		first += order <= 0;
		second += order >= 0;
	}
	return children;
}
