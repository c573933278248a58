/* The call trees of two profiles, walked side by side, as a differential flame graph draws them. */
#pragma once

#include "graph/call_tree.h"
#include "graph/change.h"

struct diff_tree {
	const struct comparison *comparison;
	struct call_tree *before, *after;
};

/* One call path. It is a plain value, valid as long as its tree. */
struct diff_node {
	/* NULL on the side that lacks the path. */
	struct call_node *before, *after;
	struct change total, self;
};

/* Borrows @comparison. */
void diff_tree_init(struct diff_tree *tree, const struct comparison *comparison,
		    enum call_order order);
void diff_tree_deinit(struct diff_tree *tree);

struct diff_node diff_tree_root(const struct diff_tree *tree);
/* An stb_ds array for the caller to free, in the order of the names. */
struct diff_node *diff_tree_children(const struct diff_tree *tree, const struct diff_node *node);

/* The side to take the display name and the path from. */
static inline const struct call_node *diff_node_either(const struct diff_node *node)
{
	return node->after ?: node->before;
}
