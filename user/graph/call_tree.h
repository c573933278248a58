/*
 * A call tree: chains of frames, merged by common prefix. A node's children are worked out when
 * they are first asked for, so a tree costs what is looked at, not what it holds.
 */
#pragma once

#include "graph/selection.h"

#define AUTO_CALL_TREE CLEANUP(call_tree_destroy_indirect)

enum call_order {
	/* Callers first: a node's children are what it calls. */
	ORDER_CALLER,
	/* Callees first: a node's children are what calls it. */
	ORDER_CALLEE,
};

struct call_node {
	/* NULL at the root, which stands for the whole tree. */
	const struct display_name *display_name;
	struct call_node *parent;
	/* @self is the part of @total whose chains end here. */
	struct tally total, self;
	/* Private. */
	struct call_node *children;
	uint32_t child_count, first_chain, chain_count, depth, forks;
};

/* Heaviest first. */
struct call_nodes {
	struct call_node *nodes;
	size_t count;
};

/* It borrows from its selection. Nodes stay where they are until it is destroyed. */
struct call_tree;

struct call_tree *call_tree_create(const struct selection *selection, enum granularity granularity,
				   enum call_order order);
void call_tree_destroy(struct call_tree *tree);

/* @chain runs outermost first in either order, and is borrowed. Add all before reading any. */
void call_tree_add(struct call_tree *tree, struct stack chain, struct tally tally);

/* The tree of every whole stack, as a flame graph draws it. */
struct call_tree *call_tree_of_selection(const struct selection *selection,
					 enum granularity granularity, enum call_order order);

struct call_node *call_tree_root(struct call_tree *tree);
struct call_nodes call_tree_children(struct call_tree *tree, struct call_node *node);

/* The display names from the root down to @node, as an stb_ds array for the caller to free. */
const struct display_name **call_node_path(const struct call_node *node);

static inline void call_tree_destroy_indirect(struct call_tree **tree)
{
	call_tree_destroy(*tree);
}
