/* The part of a call tree that is worth showing, with the rest accounted for. */
#pragma once

#include "graph/call_tree.h"

#define BRANCH_NAME_SELF "[self]"
#define BRANCH_NAME_PRUNED "[...]"

struct pruning {
	/* Branches under either of these go. */
	double least_percent_of_parent;
	double least_percent_of_total;
	int64_t total;
	/* The most siblings, or whole chains; 0 for any number. */
	size_t limit;
	/* The most forks on the way down to a branch; 0 for any number. */
	size_t most_forks;
	/* A [self] that is small, or has no function beside it, joins what is pruned. */
	bool prunes_self;
};

enum branch_kind {
	BRANCH_NODE,
	BRANCH_SELF,
	BRANCH_PRUNED,
	/* Pruned for its depth alone. */
	BRANCH_TOO_DEEP,
};

struct branch {
	enum branch_kind kind;
	/* For BRANCH_NODE. */
	struct call_node *node;
	struct tally tally;
};

/*
 * Both return an stb_ds array for the caller to free: heaviest first, and BRANCH_PRUNED last.
 * The branches of a node add up to it, unless it is a leaf, which has none.
 */
struct branch *pruned_branches(struct call_tree *tree, struct call_node *node,
			       const struct pruning *pruning);

/* Whole chains, each as the node at which it ends. They add up to the root. */
struct branch *pruned_chains(struct call_tree *tree, const struct pruning *pruning);
