#include "view/json_tree.h"

#include <inttypes.h>

#include "base/containers.h"
#include "view/json_writer.h"

#define NO_PARENT SIZE_MAX

void json_trees_deinit(struct json_trees *trees)
{
	array_for_each(name, trees->names)
		free(*name);
	arrfree(trees->names);
}

static void put(const struct json_trees *trees, const char *text)
{
	fputs_unlocked(text, trees->out);
}

/* Leaves the object open. */
static void put_name(struct json_trees *trees, const struct display_name *name)
{
	while (arrlenu(trees->names) <= name->id)
		arrput(trees->names, NULL);
	if (!trees->names[name->id])
		trees->names[name->id] = json_open_object(json_new_name(name));
	put(trees, trees->names[name->id]);
}

static void put_marker(const struct json_trees *trees, enum branch_kind kind)
{
	put(trees, kind == BRANCH_SELF ? "{\"name\":\"" BRANCH_NAME_SELF "\"" :
					 "{\"name\":\"" BRANCH_NAME_PRUNED "\"");
}

static void put_tally(struct json_trees *trees, const char *before, struct tally tally)
{
	const struct selection *selection = trees->report->selection;
	char *text = trees->last_tally_text;

	if (!*text || tally.weight != trees->last_tally.weight ||
	    tally.count != trees->last_tally.count) {
		text += sprintf(text, "\"weight\":%" PRId64 ",\"percent\":%.4f", tally.weight,
				percent_of(tally.weight, selection->total.weight));
		if (selection->count_column >= 0)
			sprintf(text, ",\"samples\":%" PRId64, tally.count);
		trees->last_tally = tally;
	}
	put(trees, before);
	put(trees, trees->last_tally_text);
}

struct open_list {
	struct branch *branches;
	size_t written;
};

static struct open_list open_branches(struct json_trees *trees, struct call_tree *tree,
				      struct call_node *node)
{
	put(trees, ",\"branches\":[");
	return (struct open_list){ pruned_branches(tree, node, &trees->report->pruning) };
}

/* A tree can be too deep for recursion. */
static void write_branches(struct json_trees *trees, struct call_tree *tree)
{
	AUTO_ARRFREE struct open_list *lists = NULL;

	arrput(lists, open_branches(trees, tree, call_tree_root(tree)));
	while (arrlen(lists)) {
		struct open_list *list = &arrlast(lists);

		if (list->written == arrlenu(list->branches)) {
			arrfree(list->branches);
			(void)arrpop(lists);
			put(trees, arrlen(lists) ? "]}" : "]");
			continue;
		}
		if (list->written)
			put(trees, ",");

		struct branch branch = list->branches[list->written++];

		if (branch.node)
			put_name(trees, branch.node->display_name);
		else
			put_marker(trees, branch.kind);
		put_tally(trees, ",", branch.tally);
		if (branch.node)
			arrput(lists, open_branches(trees, tree, branch.node));
		else
			put(trees, "}");
	}
}

static void write_chains(struct json_trees *trees, struct call_tree *tree)
{
	AUTO_ARRFREE struct branch *chains = pruned_chains(tree, &trees->report->pruning);

	put(trees, ",\"chains\":[");
	array_for_each(chain, chains) {
		AUTO_ARRFREE const struct display_name **path =
			chain->node ? call_node_path(chain->node) : NULL;

		put_tally(trees, chain == chains ? "{" : ",{", chain->tally);
		put(trees, ",\"frames\":[");
		for (size_t i = 0; i < arrlenu(path); i++) {
			put(trees, i ? "}," : "");
			put_name(trees, path[i]);
		}
		if (!chain->node)
			put_marker(trees, chain->kind);
		put(trees, "}]}");
	}
	put(trees, "]");
}

void json_trees_write_row(struct json_trees *trees, const struct report_line *line)
{
	AUTO_CALL_TREE struct call_tree *tree = report_line_tree(trees->report, line);
	enum graph_type type = trees->report->options.graph.type;

	if (tree && (type == GRAPH_FRACTAL || type == GRAPH_ABSOLUTE))
		write_branches(trees, tree);
	else if (tree)
		write_chains(trees, tree);
}

struct pending_node {
	struct call_node *node;
	size_t parent;
};

static void push_children(const struct report *report, struct call_tree *tree,
			  struct call_node *node, size_t position, struct pending_node **pending)
{
	struct call_nodes children = call_tree_children(tree, node);

	for (size_t i = children.count; i--;) {
		if (percent_of(children.nodes[i].total.weight, report->selection->total.weight) >=
		    report->options.percent_limit)
			arrput(*pending, ((struct pending_node){ &children.nodes[i], position }));
	}
}

/* Adds the ids of the display names that they use to @frames. */
static void write_nodes(struct json_trees *trees, struct interner *frames)
{
	const struct report *report = trees->report;
	AUTO_CALL_TREE struct call_tree *tree = call_tree_of_selection(
		report->selection, report->options.graph.granularity, report->options.graph.order);
	AUTO_ARRFREE struct pending_node *pending = NULL;

	push_children(report, tree, call_tree_root(tree), NO_PARENT, &pending);
	for (size_t position = 0; arrlen(pending) && !ferror(trees->out); position++) {
		struct pending_node next = arrpop(pending);
		display_name_id name = next.node->display_name->id;

		fprintf(trees->out, "%s\n{\"frame\":%u,", position ? "," : "",
			interner_add(frames, &name, sizeof(name)));
		if (next.parent != NO_PARENT)
			fprintf(trees->out, "\"parent\":%zu,", next.parent);
		put_tally(trees, "", next.node->total);
		fprintf(trees->out, ",\"self\":%" PRId64 "}", next.node->self.weight);
		push_children(report, tree, next.node, position, &pending);
	}
}

void json_trees_write_shared(struct json_trees *trees)
{
	CLEANUP(interner_deinit) struct interner frames = {};

	if (trees->report->options.graph.type == GRAPH_NONE)
		return;
	put(trees, ",\"nodes\":[");
	write_nodes(trees, &frames);
	put(trees, "\n],\"frames\":[");
	for (uint32_t i = 0; i < frames.count; i++) {
		const display_name_id *name = interner_key(&frames, i);

		put(trees, i ? ",\n" : "\n");
		put_name(trees, name_table_get(trees->report->selection->name_table, *name));
		put(trees, "}");
	}
	put(trees, "\n]");
}
