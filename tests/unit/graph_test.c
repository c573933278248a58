/* What views rely on and no command line shows: lazy trees, and the walk of two trees as one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/containers.h"
#include "graph/diff_tree.h"
#include "graph/histogram.h"

/* @stacks are separated by blanks, and each letter is a frame. Every stack is one sample. */
static struct profile *profile_of(const char *stacks)
{
	struct profile *profile = profile_create();
	frame_id frames[8];

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	for (; *stacks; stacks += strspn(stacks, " ")) {
		size_t depth = 0;

		for (; *stacks && *stacks != ' '; stacks++)
			frames[depth++] =
				profile_add_reserved_frame(profile, (char[]){ *stacks, 0 });
		profile_add_sample(profile, profile_add_stack(profile, frames, depth), 0)[0]++;
	}
	return profile;
}

static struct selection *select_all(const struct profile *profile)
{
	struct selection *selection = NULL;

	assert_int_equal(selection_create(profile, &(struct selection_options){}, &selection), 0);
	return selection;
}

static void assert_node(const struct call_node *node, const char *name, int total, int self)
{
	assert_string_equal(node->display_name->text, name);
	assert_int_equal(node->total.weight, total);
	assert_int_equal(node->self.weight, self);
}

static void nodes_can_be_opened_in_any_order_and_again(UNUSED void **state)
{
	AUTO_PROFILE struct profile *profile = profile_of("ax by a bz by b ay");
	AUTO_SELECTION struct selection *selection = select_all(profile);
	AUTO_CALL_TREE struct call_tree *tree =
		call_tree_of_selection(selection, GRANULARITY_FUNCTION, ORDER_CALLER);
	struct call_nodes top = call_tree_children(tree, call_tree_root(tree));
	struct call_nodes under_a = call_tree_children(tree, &top.nodes[1]);
	struct call_nodes under_b = call_tree_children(tree, &top.nodes[0]);

	assert_node(&top.nodes[0], "b", 4, 1);
	assert_node(&top.nodes[1], "a", 3, 1);
	assert_node(&under_a.nodes[0], "x", 1, 1);
	assert_node(&under_a.nodes[1], "y", 1, 1);
	assert_node(&under_b.nodes[0], "y", 2, 2);
	assert_ptr_equal(call_tree_children(tree, &top.nodes[1]).nodes, under_a.nodes);
	assert_ptr_equal(under_a.nodes[1].parent, &top.nodes[1]);
	assert_int_equal(call_tree_children(tree, &under_a.nodes[0]).count, 0);
}

static void trees_of_two_rows_can_be_open_at_once(UNUSED void **state)
{
	AUTO_PROFILE struct profile *profile = profile_of("mf mf mg nf");
	AUTO_SELECTION struct selection *selection = select_all(profile);
	struct histogram_options options = { .children = true };

	assert_int_equal(sort_keys_parse(&options.keys, "sym", NULL), 0);

	AUTO_HISTOGRAM struct histogram *histogram = histogram_create(selection, &options);
	AUTO_CALL_TREE struct call_tree *of_m = histogram_row_tree(
		histogram, &histogram->rows[0], GRANULARITY_FUNCTION, ORDER_CALLER);
	AUTO_CALL_TREE struct call_tree *of_f = histogram_row_tree(
		histogram, &histogram->rows[1], GRANULARITY_FUNCTION, ORDER_CALLEE);
	struct call_node *m = call_tree_children(of_m, call_tree_root(of_m)).nodes;
	struct call_node *f = call_tree_children(of_f, call_tree_root(of_f)).nodes;

	assert_node(&call_tree_children(of_m, m).nodes[1], "g", 1, 1);
	assert_node(&call_tree_children(of_f, f).nodes[0], "m", 2, 2);
	assert_node(&call_tree_children(of_f, f).nodes[1], "n", 1, 1);
}

static void a_diff_tree_has_the_paths_of_both_sides(UNUSED void **state)
{
	AUTO_PROFILE struct profile *first = profile_of("ma mb mb mb");
	AUTO_PROFILE struct profile *second = profile_of("mc mb");
	AUTO_SELECTION struct selection *before = select_all(first);
	AUTO_SELECTION struct selection *after = select_all(second);
	struct comparison comparison = { before, after };
	CLEANUP(diff_tree_deinit) struct diff_tree tree = {};

	diff_tree_init(&tree, &comparison, ORDER_CALLEE);

	struct diff_node root = diff_tree_root(&tree);
	struct diff_node *leaves = diff_tree_children(&tree, &root);

	assert_int_equal(arrlen(leaves), 3);
	assert_null(leaves[0].after);
	assert_null(leaves[2].before);
	assert_string_equal(diff_node_either(&leaves[2])->display_name->text, "c");
	assert_float_equal(leaves[0].total.points, -25, 1e-6);
	assert_float_equal(leaves[1].total.points, -25, 1e-6);
	assert_float_equal(leaves[2].total.points, 50, 1e-6);
	arrfree(leaves);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_can_be_opened_in_any_order_and_again),
		cmocka_unit_test(trees_of_two_rows_can_be_open_at_once),
		cmocka_unit_test(a_diff_tree_has_the_paths_of_both_sides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
