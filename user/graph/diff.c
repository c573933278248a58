#include "graph/diff.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"

#define BRIEF_PATH_COUNT 20
#define BRIEF_SELF_ROW_COUNT 8
#define FEW_ROWS 40

static uint32_t intern_names(struct interner *names, const struct histogram *histogram,
			     const struct row *row)
{
	char *joined = NULL;

	for (size_t key = 0; key < histogram->options.keys.count; key++) {
		const char *text = histogram_cell(histogram, row, key)->text;
		size_t size = strlen(text) + 1;

		memcpy(arraddnptr(joined, size), text, size);
	}

	uint32_t id = interner_add(names, joined, arrlenu(joined));

	arrfree(joined);
	return id;
}

static void join_side(struct diff *diff, struct interner *names, const struct histogram *side)
{
	array_for_each(row, side->rows) {
		uint32_t id = intern_names(names, side, row);

		if (id == arrlenu(diff->rows))
			arrput(diff->rows, ((struct diff_row){ .histogram = side, .row = row }));

		struct diff_row *joined = &diff->rows[id];

		tally_add(side == diff->before ? &joined->children.before : &joined->children.after,
			  row->children);
		tally_add(side == diff->before ? &joined->self.before : &joined->self.after,
			  row->self);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	int order =
		change_compare(&a->children, &b->children) ?: change_compare(&a->self, &b->self);

	for (size_t key = 0; !order && key < a->histogram->options.keys.count; key++)
		order = strcmp(histogram_cell(a->histogram, a->row, key)->text,
			       histogram_cell(b->histogram, b->row, key)->text);
	return order;
}

static bool is_shown(const struct diff *diff, const struct change *change)
{
	return change->points != 0 && fabs(change->points) >= diff->options.least_points;
}

static void compare_histograms(struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	CLEANUP(interner_deinit) struct interner names = {};

	diff->options.rows.unsorted = true;
	diff->before = histogram_create(comparison->before, &diff->options.rows);
	diff->after = histogram_create(comparison->after, &diff->options.rows);
	join_side(diff, &names, diff->after);
	join_side(diff, &names, diff->before);
	array_for_each(row, diff->rows) {
		row->children =
			change_between(comparison, row->children.before, row->children.after);
		row->self = change_between(comparison, row->self.before, row->self.after);
		diff->shown_rows += is_shown(diff, &row->children);
	}
	if (diff->rows)
		qsort(diff->rows, arrlenu(diff->rows), sizeof(*diff->rows), compare_rows);
}

static int compare_by_self(const void *left, const void *right)
{
	const struct diff_row *const *a = left, *const *b = right;

	return change_compare(&(*a)->self, &(*b)->self) ?: compare_rows(*a, *b);
}

/* By Children, all callers of a function that changed stand before it. */
static void list_self_rows(struct diff *diff)
{
	array_for_each(row, diff->rows) {
		if (is_shown(diff, &row->self))
			arrput(diff->self_rows, row);
	}
	if (!diff->self_rows)
		return;
	qsort(diff->self_rows, arrlenu(diff->self_rows), sizeof(*diff->self_rows), compare_by_self);
	if (arrlenu(diff->self_rows) > BRIEF_SELF_ROW_COUNT)
		arrsetlen(diff->self_rows, BRIEF_SELF_ROW_COUNT);
}

static int compare_paths(const void *left, const void *right)
{
	const struct diff_node *a = left, *b = right;
	const struct call_node *ours = diff_node_either(a), *theirs = diff_node_either(b);
	int order = change_compare(&a->self, &b->self);

	for (; !order && ours->display_name && theirs->display_name;
	     ours = ours->parent, theirs = theirs->parent)
		order = strcmp(ours->display_name->text, theirs->display_name->text);
	return order ?: !!ours->display_name - !!theirs->display_name;
}

static void compare_stacks(struct diff *diff)
{
	struct diff_node *pending = NULL;

	diff_tree_init(&diff->tree, &diff->comparison, ORDER_CALLER);
	arrput(pending, diff_tree_root(&diff->tree));
	while (arrlen(pending)) {
		struct diff_node node = arrpop(pending);
		struct diff_node *children = diff_tree_children(&diff->tree, &node);

		if (is_shown(diff, &node.self))
			arrput(diff->paths, node);
		array_for_each(child, children) {
			if (change_bound(&diff->comparison, child->total.before,
					 child->total.after) >= diff->options.least_points)
				arrput(pending, *child);
		}
		arrfree(children);
	}
	arrfree(pending);
	if (diff->paths)
		qsort(diff->paths, arrlenu(diff->paths), sizeof(*diff->paths), compare_paths);
	diff->has_more_paths = diff->options.brief && arrlenu(diff->paths) > BRIEF_PATH_COUNT;
	if (diff->has_more_paths)
		arrsetlen(diff->paths, BRIEF_PATH_COUNT);
}

struct diff *diff_create(const struct comparison *comparison, const struct diff_options *options)
{
	struct diff *diff = xcalloc(1, sizeof(*diff));

	diff->comparison = *comparison;
	diff->options = *options;
	compare_histograms(diff);
	if (options->brief && options->rows.children && diff->shown_rows > FEW_ROWS)
		list_self_rows(diff);
	compare_stacks(diff);
	return diff;
}

void diff_destroy(struct diff *diff)
{
	if (!diff)
		return;
	arrfree(diff->rows);
	arrfree(diff->self_rows);
	arrfree(diff->paths);
	diff_tree_deinit(&diff->tree);
	histogram_destroy(diff->before);
	histogram_destroy(diff->after);
	free(diff);
}

const struct diff_row *diff_worst_row(const struct diff *diff)
{
	array_for_each(row, diff->rows) {
		if (row->children.points > 0 && !row->children.within_noise)
			return row;
	}
	return NULL;
}
