#include "graph/call_tree.h"

#include <string.h>

#include "base/containers.h"

/* How many chains ahead their next frame is fetched: stacks lie all over the heap. */
#define PREFETCH_DISTANCE 16

struct chain {
	/* At the tree's root. The others follow it or precede it, by the tree's order. */
	const frame_id *first;
	uint32_t length;
	/* While a node is split: 0 where the chain ends there, else its child's position plus 1. */
	uint32_t branch;
	struct tally tally;
};

/* Each node owns a range of @chains, which splitting it regroups by child. */
struct call_tree {
	struct name_table *name_table;
	const display_name_id *display_names;
	ptrdiff_t step;
	struct chain *chains;
	struct call_node root;
	struct call_node **allocations;
};

struct call_tree *call_tree_create(const struct selection *selection, enum granularity granularity,
				   enum call_order order)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));

	tree->name_table = selection->name_table;
	tree->display_names = name_table_of_frames(selection->name_table, granularity);
	tree->step = order == ORDER_CALLER ? 1 : -1;
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (!tree)
		return;
	for (size_t i = 0; i < arrlenu(tree->allocations); i++)
		free(tree->allocations[i]);
	arrfree(tree->allocations);
	arrfree(tree->chains);
	free(tree);
}

void call_tree_add(struct call_tree *tree, struct stack chain, struct tally tally)
{
	const frame_id *first = tree->step > 0 ? chain.frames : chain.frames + chain.depth - 1;

	arrput(tree->chains, ((struct chain){ first, chain.depth, 0, tally }));
	tally_add(&tree->root.total, tally);
	tree->root.chain_count++;
}

struct call_tree *call_tree_of_selection(const struct selection *selection,
					 enum granularity granularity, enum call_order order)
{
	struct call_tree *tree = call_tree_create(selection, granularity, order);

	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++) {
		struct tally tally = selection_tally(selection, sample);

		if (tally.weight)
			call_tree_add(tree, selection_stack(selection, sample), tally);
	}
	return tree;
}

struct call_node *call_tree_root(struct call_tree *tree)
{
	return &tree->root;
}

/* Sums @node's chains by their next display name, and notes in each chain where it went. */
static struct call_node *tally_children(struct call_tree *tree, struct call_node *node)
{
	struct chain *chains = &tree->chains[node->first_chain];
	uint32_t *branch_of = name_table_scratch(tree->name_table);
	ptrdiff_t offset = tree->step * (ptrdiff_t)node->depth;
	struct call_node *children = NULL;

	for (size_t i = 0; i < node->chain_count; i++) {
		struct chain *chain = &chains[i];

		if (i + PREFETCH_DISTANCE < node->chain_count)
			__builtin_prefetch(chain[PREFETCH_DISTANCE].first + offset);
		chain->branch = 0;
		if (chain->length == node->depth)
			continue;

		display_name_id display_name = tree->display_names[chain->first[offset]];

		if (!branch_of[display_name]) {
			struct call_node child = { .display_name = name_table_get(tree->name_table,
										  display_name),
						   .parent = node,
						   .depth = node->depth + 1 };

			arrput(children, child);
			branch_of[display_name] = arrlenu(children);
		}
		chain->branch = branch_of[display_name];

		struct call_node *child = &children[chain->branch - 1];

		child->chain_count++;
		tally_add(&child->total, chain->tally);
		if (chain->length == child->depth)
			tally_add(&child->self, chain->tally);
	}
	array_for_each(child, children)
		branch_of[child->display_name->id] = 0;
	return children;
}

/* Gives each child its range. Chains that end at @node are needed no more. */
static void deal_chains(struct call_tree *tree, struct call_node *node)
{
	struct chain *chains = &tree->chains[node->first_chain];
	uint32_t end = node->first_chain;

	if (node->children[0].chain_count == node->chain_count) {
		node->children[0].first_chain = node->first_chain;
		return;
	}

	AUTO_FREE struct chain *copy = xmemdup(chains, node->chain_count * sizeof(*chains));

	for (size_t i = 0; i < node->child_count; i++) {
		end += node->children[i].chain_count;
		node->children[i].first_chain = end;
	}
	for (size_t i = node->chain_count; i--;) {
		if (copy[i].branch)
			tree->chains[--node->children[copy[i].branch - 1].first_chain] = copy[i];
	}
}

static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;

	return tally_compare(a->total, b->total) ?:
		       display_name_compare(a->display_name, b->display_name);
}

struct call_nodes call_tree_children(struct call_tree *tree, struct call_node *node)
{
	if (!node->children && node->self.weight < node->total.weight) {
		struct call_node *children = tally_children(tree, node);

		node->child_count = arrlenu(children);
		node->children = xmemdup(children, node->child_count * sizeof(*children));
		arrfree(children);
		arrput(tree->allocations, node->children);
		deal_chains(tree, node);
		qsort(node->children, node->child_count, sizeof(*children), compare_nodes);
	}
	return (struct call_nodes){ node->children, node->child_count };
}

const struct display_name **call_node_path(const struct call_node *node)
{
	const struct display_name **path = NULL;

	arrsetlen(path, node->depth);
	for (; node->parent; node = node->parent)
		path[node->depth - 1] = node->display_name;
	return path;
}
