#include "graph/flame.h"

#include <string.h>

#include "base/containers.h"
#include "graph/diff_tree.h"
#include "graph/histogram.h"

/* A box, and where its children come from. A single profile has only @node.after. */
struct branch {
	struct flame_box box;
	struct diff_node node;
	/* Of a command, whose tree is made only if it is drawn. */
	const struct row *row;
};

struct layout {
	/* NULL for a single profile. */
	const struct comparison *comparison;
	/* The width of one unit of weight on each side. */
	double before_scale, after_scale;
	double min_width;
	struct flame_box *boxes;
	/* Placed, but their children are not. */
	struct branch *pending;
};

static struct branch make_branch(const struct layout *layout, enum flame_role role,
				 const struct display_name *display_name, struct diff_node node)
{
	double width = (double)node.total.before.weight * layout->before_scale +
		       (double)node.total.after.weight * layout->after_scale;

	return (struct branch){ { role, display_name, .width = width, .total = node.total }, node };
}

static int compare_widths(const void *left, const void *right)
{
	const struct flame_box *a = &((const struct branch *)left)->box;
	const struct flame_box *b = &((const struct branch *)right)->box;

	return (a->width < b->width) - (a->width > b->width) ?:
		       display_name_compare(a->display_name, b->display_name);
}

/* Gives @children their places, and leaves in it those that are wide enough for a box. */
static void place(struct layout *layout, struct flame_box parent, struct branch *children)
{
	struct flame_box pruned = { FLAME_PRUNED, .depth = parent.depth + 1, .left = parent.left };
	size_t placed = 0;

	if (children)
		qsort(children, arrlenu(children), sizeof(*children), compare_widths);
	array_for_each(child, children) {
		struct flame_box *box = &child->box;

		if (box->width < layout->min_width) {
			pruned.width += box->width;
			tally_add(&pruned.total.before, box->total.before);
			tally_add(&pruned.total.after, box->total.after);
			continue;
		}
		box->of_waker =
			parent.of_waker || (box->role == FLAME_FUNCTION &&
					    !strcmp(box->display_name->text, FRAME_NAME_WOKEN_BY));
		box->depth = pruned.depth;
		box->left = pruned.left;
		pruned.left += box->width;
		arrput(layout->boxes, *box);
		placed++;
	}
	if (layout->comparison)
		pruned.total =
			change_between(layout->comparison, pruned.total.before, pruned.total.after);
	if (placed < arrlenu(children) && pruned.width >= layout->min_width)
		arrput(layout->boxes, pruned);
	while (arrlenu(children) > placed)
		(void)arrpop(children);
}

static struct diff_node one_sided(struct call_node *node)
{
	return (struct diff_node){ .after = node, .total.after = node->total };
}

static struct diff_node *children_of(const struct diff_tree *tree, const struct diff_node *node)
{
	if (tree->before)
		return diff_tree_children(tree, node);

	struct call_nodes children = call_tree_children(tree->after, node->after);
	struct diff_node *nodes = NULL;

	for (size_t i = 0; i < children.count; i++)
		arrput(nodes, one_sided(&children.nodes[i]));
	return nodes;
}

/* Lays out all that stands on @root. It does not recurse, since stacks may be very deep. */
static void lay_out_subtree(struct layout *layout, const struct diff_tree *tree, struct branch root)
{
	arrput(layout->pending, root);
	while (arrlen(layout->pending)) {
		struct branch parent = arrpop(layout->pending);
		AUTO_ARRFREE struct diff_node *nodes = children_of(tree, &parent.node);
		AUTO_ARRFREE struct branch *children = NULL;

		array_for_each(node, nodes)
			arrput(children, make_branch(layout, FLAME_FUNCTION,
						     diff_node_either(node)->display_name, *node));
		place(layout, parent.box, children);
		array_for_each(child, children)
			arrput(layout->pending, *child);
	}
	arrfree(layout->pending);
}

static void lay_out_tree(struct layout *layout, const struct diff_tree *tree, struct diff_node root)
{
	struct branch all = make_branch(layout, FLAME_ALL, NULL, root);

	arrput(layout->boxes, all.box);
	lay_out_subtree(layout, tree, all);
}

static void lay_out_commands(struct layout *layout, struct histogram *commands)
{
	struct flame_box all = { FLAME_ALL, .width = 1, .total.after = commands->selection->kept };
	AUTO_ARRFREE struct branch *branches = NULL;

	array_for_each(row, commands->rows) {
		struct branch command =
			make_branch(layout, FLAME_COMMAND, histogram_cell(commands, row, 0),
				    (struct diff_node){ .total.after = row->children });

		command.row = row;
		arrput(branches, command);
	}
	arrput(layout->boxes, all);
	place(layout, all, branches);
	array_for_each(branch, branches) {
		AUTO_CALL_TREE struct call_tree *tree = histogram_row_tree(
			commands, branch->row, GRANULARITY_FUNCTION, ORDER_CALLER);

		branch->node = one_sided(call_tree_root(tree));
		lay_out_subtree(layout, &(struct diff_tree){ .after = tree }, *branch);
	}
}

/* It borrows all that it holds. Callees first, a graph starts from Self, which is the waiter's. */
static struct selection with_wakers(const struct selection *selection, enum call_order order)
{
	struct selection whole = *selection;

	if (order == ORDER_CALLER)
		whole.waiter_depths = NULL;
	return whole;
}

struct flame_box *flame_lay_out(const struct selection *waiters, enum call_order order,
				double min_width)
{
	const struct selection whole = with_wakers(waiters, order), *selection = &whole;

	if (!selection->kept.weight)
		return NULL;

	struct layout layout = { .after_scale = 1 / (double)selection->kept.weight,
				 .min_width = min_width };
	struct histogram_options by_command = {};

	sort_keys_add(&by_command.keys, LABEL_COMM);

	AUTO_HISTOGRAM struct histogram *commands = histogram_create(selection, &by_command);

	if (order == ORDER_CALLER && arrlen(commands->rows) > 1) {
		lay_out_commands(&layout, commands);
		return layout.boxes;
	}

	AUTO_CALL_TREE struct call_tree *tree =
		call_tree_of_selection(selection, GRANULARITY_FUNCTION, order);

	lay_out_tree(&layout, &(struct diff_tree){ .after = tree },
		     one_sided(call_tree_root(tree)));
	return layout.boxes;
}

struct flame_box *flame_lay_out_changes(const struct comparison *comparison, enum call_order order,
					double min_width)
{
	const struct selection *before = comparison->before, *after = comparison->after;
	double before_unit = comparison->absolute ? 1 : percent_of(1, before->total.weight);
	double after_unit = comparison->absolute ? 1 : percent_of(1, after->total.weight);
	double whole =
		(double)before->kept.weight * before_unit + (double)after->kept.weight * after_unit;

	if (whole == 0)
		return NULL;

	struct layout layout = { comparison, before_unit / whole, after_unit / whole, min_width };
	struct selection whole_before = with_wakers(before, order),
			 whole_after = with_wakers(after, order);
	struct comparison sides = *comparison;
	CLEANUP(diff_tree_deinit) struct diff_tree tree;

	sides.before = &whole_before;
	sides.after = &whole_after;
	diff_tree_init(&tree, &sides, order);
	lay_out_tree(&layout, &tree, diff_tree_root(&tree));
	return layout.boxes;
}
