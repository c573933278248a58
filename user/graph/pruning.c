#include "graph/pruning.h"

#include "base/containers.h"

static bool is_heavy_enough(const struct pruning *pruning, struct tally part, struct tally parent)
{
	return part.weight &&
	       percent_of(part.weight, parent.weight) >= pruning->least_percent_of_parent &&
	       percent_of(part.weight, pruning->total) >= pruning->least_percent_of_total;
}

static void append_remainder(struct branch **branches, struct tally rest)
{
	array_for_each(branch, *branches)
		rest = tally_minus(rest, branch->tally);
	if (rest.weight)
		arrput(*branches, ((struct branch){ BRANCH_PRUNED, NULL, rest }));
}

static size_t count_shown(const struct call_node *node, struct call_nodes children,
			  const struct pruning *pruning)
{
	size_t most = MIN(pruning->limit ?: children.count, children.count), shown = 0;

	while (shown < most && is_heavy_enough(pruning, children.nodes[shown].total, node->total))
		shown++;
	return shown;
}

struct branch *pruned_branches(struct call_tree *tree, struct call_node *node,
			       const struct pruning *pruning)
{
	struct call_nodes children = call_tree_children(tree, node);
	size_t shown = count_shown(node, children, pruning);
	struct branch self = { BRANCH_SELF, NULL, node->self };
	struct branch *branches = NULL;

	if (!children.count)
		return NULL;
	if (shown && pruning->most_forks && node->forks >= pruning->most_forks &&
	    children.nodes[0].total.weight < node->total.weight) {
		arrput(branches, ((struct branch){ BRANCH_TOO_DEEP, NULL, node->total }));
		return branches;
	}
	if (pruning->prunes_self && shown < children.count &&
	    !(shown && is_heavy_enough(pruning, node->self, node->total)))
		self.tally.weight = 0;
	for (size_t i = 0; i < shown; i++) {
		struct call_node *child = &children.nodes[i];

		if (self.tally.weight > child->total.weight) {
			arrput(branches, self);
			self.tally.weight = 0;
		}
		child->forks = node->forks + (child->total.weight < node->total.weight);
		arrput(branches, ((struct branch){ BRANCH_NODE, child, child->total }));
	}
	if (self.tally.weight)
		arrput(branches, self);
	append_remainder(&branches, node->total);
	return branches;
}

/* Equal chains keep the order of the walk, which the names alone decide. */
struct found_chain {
	struct call_node *end;
	size_t position;
};

static int compare_chains(const void *left, const void *right)
{
	const struct found_chain *a = left, *b = right;

	return tally_compare(a->end->self, b->end->self) ?: a->position < b->position ? -1 : 1;
}

struct branch *pruned_chains(struct call_tree *tree, const struct pruning *pruning)
{
	struct call_node *root = call_tree_root(tree);
	struct call_node **pending = NULL;
	struct found_chain *found = NULL;
	struct branch *chains = NULL;

	arrput(pending, root);
	while (arrlen(pending)) {
		struct call_node *node = arrpop(pending);
		struct call_nodes children = call_tree_children(tree, node);

		if (is_heavy_enough(pruning, node->self, root->total)) {
			struct found_chain chain = { node, arrlenu(found) };

			arrput(found, chain);
		}
		for (size_t i = children.count; i--;) {
			if (is_heavy_enough(pruning, children.nodes[i].total, root->total))
				arrput(pending, &children.nodes[i]);
		}
	}
	if (found)
		qsort(found, arrlenu(found), sizeof(*found), compare_chains);
	for (size_t i = 0; i < arrlenu(found) && (!pruning->limit || i < pruning->limit); i++)
		arrput(chains, ((struct branch){ BRANCH_NODE, found[i].end, found[i].end->self }));
	append_remainder(&chains, root->total);
	arrfree(pending);
	arrfree(found);
	return chains;
}
