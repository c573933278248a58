#include "graph/expanded_rows.h"

#include <string.h>
#include <xxhash.h>

#include "base/containers.h"

/* Opening everything would list each stack once for each of its frames. */
#define MIN_OPENED_PERCENT 1.0

struct open_entry {
	uint64_t key;
};

/* One pass over the report. */
struct traversal {
	struct expanded_rows *expanded_rows;
	const struct report_line *line;
	struct call_tree *tree;
	/*
	 * Opens what it meets of @min_weight: everywhere, or at and below the entry @opens_key.
	 */
	bool opens_all;
	uint64_t opens_key;
	int64_t min_weight;
};

static uint64_t key_below(uint64_t key, const struct display_name *display_name)
{
	key = XXH3_64bits_withSeed(display_name->dso, strlen(display_name->dso),
				   key + display_name->inlined);
	return XXH3_64bits_withSeed(display_name->text, strlen(display_name->text), key);
}

static bool is_open(struct expanded_rows *expanded_rows, uint64_t key)
{
	return expanded_rows->open && hmgeti(expanded_rows->open, key) >= 0;
}

static void set_open(struct expanded_rows *expanded_rows, uint64_t key, bool open)
{
	if (open)
		hmputs(expanded_rows->open, ((struct open_entry){ key }));
	else
		(void)hmdel(expanded_rows->open, key);
}

/* Returns whether it is open. @opening says whether all is being opened here, and is updated. */
static bool add_entry(struct traversal *traversal, struct entry entry, bool *opening)
{
	struct expanded_rows *expanded_rows = traversal->expanded_rows;

	*opening |= entry.key == traversal->opens_key;
	if (*opening && entry.can_open && entry.branch.kind == BRANCH_NODE &&
	    entry.branch.tally.weight >= traversal->min_weight)
		set_open(expanded_rows, entry.key, true);
	entry.line = traversal->line;
	entry.open = entry.can_open && is_open(expanded_rows, entry.key);
	arrput(expanded_rows->entries, entry);
	return entry.open;
}

static void add_only_child(struct traversal *traversal, struct call_node *node, uint64_t key,
			   uint32_t depth)
{
	struct entry entry = { key, .branch = { BRANCH_NODE, node, node->total },
			       .kind = ENTRY_ONLY_CHILD, .depth = depth };

	add_entry(traversal, entry, &(bool){ 0 });
}

/* A branch whose children are still to be listed. Stacks are too deep for recursion. */
struct pending {
	struct entry entry;
	bool opening;
};

static void push_branches(struct traversal *traversal, struct pending **pending,
			  struct call_node *node, struct pending above)
{
	const struct report *report = traversal->expanded_rows->report;
	struct call_nodes children;
	uint64_t key = above.entry.key;
	uint32_t depth = above.entry.depth + 1;

	while ((children = call_tree_children(traversal->tree, node)).count &&
	       children.nodes->total.weight == node->total.weight) {
		node = children.nodes;
		add_only_child(traversal, node, key = key_below(key, node->display_name), depth);
	}

	/* An open [...] gives way to what it stood for. */
	bool whole = is_open(traversal->expanded_rows, key + BRANCH_PRUNED);
	AUTO_ARRFREE struct branch *branches = pruned_branches(
		traversal->tree, node, whole ? &(struct pruning){} : &report->pruning);

	for (size_t i = arrlenu(branches); i--;) {
		struct call_node *child = branches[i].node;
		struct entry entry = {
			.key = child ? key_below(key, child->display_name) : key + branches[i].kind,
			.branch = branches[i],
			.whole = report->options.graph.type == GRAPH_FRACTAL ?
					 node->total.weight :
					 report->pruning.total,
			.kind = ENTRY_BRANCH,
			.depth = depth,
			.can_open = child ? child->self.weight < child->total.weight :
					    branches[i].kind == BRANCH_PRUNED,
		};

		arrput(*pending, ((struct pending){ entry, above.opening }));
	}
}

static void add_tree(struct traversal *traversal, struct pending row)
{
	AUTO_ARRFREE struct pending *pending = NULL;

	push_branches(traversal, &pending, call_tree_root(traversal->tree), row);
	while (arrlen(pending)) {
		struct pending next = arrpop(pending);

		if (add_entry(traversal, next.entry, &next.opening) && next.entry.branch.node)
			push_branches(traversal, &pending, next.entry.branch.node, next);
	}
}

static void add_chains(struct traversal *traversal, struct pending row)
{
	const struct report *report = traversal->expanded_rows->report;
	AUTO_ARRFREE struct branch *chains = pruned_chains(traversal->tree, &report->pruning);

	array_for_each(chain, chains) {
		AUTO_ARRFREE struct call_node **nodes = NULL;
		struct entry entry = { row.entry.key + chain->kind, .branch = *chain,
				       .whole = report->pruning.total,
				       .kind = chain->node ? ENTRY_CHAIN : ENTRY_BRANCH,
				       .depth = row.entry.depth + 1 };

		for (struct call_node *node = chain->node; node && node->display_name;
		     node = node->parent) {
			entry.key = key_below(entry.key, node->display_name);
			arrput(nodes, node);
		}
		add_entry(traversal, entry, &(bool){ 0 });
		for (size_t i = arrlenu(nodes); report->options.graph.type == GRAPH_FLAT && i--;) {
			add_only_child(traversal, nodes[i], entry.key + i + 1, entry.depth + 1);
			arrlast(traversal->expanded_rows->entries).branch.tally = chain->tally;
		}
	}
}

static void add_graph(struct traversal *traversal, struct pending row)
{
	const struct report *report = traversal->expanded_rows->report;
	struct call_tree **tree = &traversal->expanded_rows->trees[traversal->line - report->lines];
	enum graph_type type = report->options.graph.type;

	traversal->tree = *tree = *tree ?: report_line_tree(report, traversal->line);
	if (type == GRAPH_FLAT || type == GRAPH_FOLDED)
		add_chains(traversal, row);
	else
		add_tree(traversal, row);
}

static void list_entries(struct traversal traversal)
{
	struct expanded_rows *expanded_rows = traversal.expanded_rows;
	const struct report *report = expanded_rows->report;
	bool searching = *expanded_rows->search;
	/* Of a hierarchy: the deepest level that shows, and which levels are being opened. */
	size_t deepest = 0;
	bool opening[MAX_SORT_KEYS + 1] = { traversal.opens_all };

	arrclear(expanded_rows->entries);
	array_for_each(line, report->lines) {
		bool is_last_level = line->histogram == arrlast(report->levels);
		size_t level = line->first_key;
		struct entry entry = { .branch.tally = line->row->children,
				       .whole = report->pruning.total,
				       .depth = level };
		bool matches = !searching;

		if (level > deepest && !searching)
			continue;
		for (size_t key = 0; key < line->histogram->options.keys.count; key++) {
			const struct display_name *cell =
				histogram_cell(line->histogram, line->row, key);

			entry.key = key_below(entry.key, cell);
			matches = matches || strcasestr(cell->text, expanded_rows->search);
		}
		if (!matches)
			continue;
		entry.can_open =
			is_last_level ? report->options.graph.type != GRAPH_NONE : !searching;
		traversal.line = line;
		opening[level + 1] = opening[level];

		bool open = add_entry(&traversal, entry, &opening[level + 1]);

		deepest = level + open;
		if (open && is_last_level)
			add_graph(&traversal, (struct pending){ entry, opening[level + 1] });
	}
}

void expanded_rows_detach(struct expanded_rows *expanded_rows)
{
	for (size_t i = 0; expanded_rows->report && i < arrlenu(expanded_rows->report->lines); i++)
		call_tree_destroy(expanded_rows->trees[i]);
	free(TAKE(expanded_rows->trees));
	arrclear(expanded_rows->entries);
	expanded_rows->report = NULL;
}

void expanded_rows_deinit(struct expanded_rows *expanded_rows)
{
	expanded_rows_detach(expanded_rows);
	arrfree(expanded_rows->entries);
	hmfree(expanded_rows->open);
}

void expanded_rows_attach(struct expanded_rows *expanded_rows, const struct report *report,
			  const char *search)
{
	expanded_rows_detach(expanded_rows);
	expanded_rows->report = report;
	expanded_rows->search = search;
	expanded_rows->trees = xcalloc(arrlenu(report->lines), sizeof(*expanded_rows->trees));
	list_entries((struct traversal){ expanded_rows });
}

void expanded_rows_toggle(struct expanded_rows *expanded_rows, size_t position)
{
	const struct entry *entry = &expanded_rows->entries[position];

	set_open(expanded_rows, entry->key, entry->can_open && !entry->open);
	list_entries((struct traversal){ expanded_rows });
}

static int64_t min_opened_weight(int64_t weight)
{
	return (int64_t)((double)weight * MIN_OPENED_PERCENT / 100);
}

void expanded_rows_open_below(struct expanded_rows *expanded_rows, size_t position)
{
	const struct entry *entry = &expanded_rows->entries[position];

	list_entries(
		(struct traversal){ expanded_rows, .opens_key = entry->key,
				    .min_weight = min_opened_weight(entry->branch.tally.weight) });
}

void expanded_rows_open_all(struct expanded_rows *expanded_rows)
{
	int64_t kept = expanded_rows->report->selection->kept.weight;

	list_entries((struct traversal){ expanded_rows, .opens_all = true,
					 .min_weight = min_opened_weight(kept) });
}

void expanded_rows_close_below(struct expanded_rows *expanded_rows, size_t position)
{
	const struct entry *first = &expanded_rows->entries[position], *entry = first;

	do
		set_open(expanded_rows, entry->key, false);
	while (entry++ < &arrlast(expanded_rows->entries) && entry->depth > first->depth);
	list_entries((struct traversal){ expanded_rows });
}

void expanded_rows_close_all(struct expanded_rows *expanded_rows)
{
	hmfree(expanded_rows->open);
	list_entries((struct traversal){ expanded_rows });
}

size_t expanded_rows_parent(const struct expanded_rows *expanded_rows, size_t position)
{
	for (size_t above = position; above--;) {
		if (expanded_rows->entries[above].depth < expanded_rows->entries[position].depth)
			return above;
	}
	return position;
}

size_t expanded_rows_find(const struct expanded_rows *expanded_rows, uint64_t key, size_t position)
{
	array_for_each(entry, expanded_rows->entries) {
		if (entry->key == key)
			return entry - expanded_rows->entries;
	}
	return position;
}

const struct display_name *entry_cell(const struct entry *entry, const char *name)
{
	const struct histogram *histogram = entry->line->histogram;
	int key = sort_keys_find(&histogram->options.keys, name);

	return key < 0 ? NULL : histogram_cell(histogram, entry->line->row, key);
}

const struct display_name *entry_function(const struct entry *entry)
{
	static const char *const keys[] = { "sym",     "symbol_to", "symbol_from",
					    "srcline", "parent",    "caller" };
	struct name_table *name_table = entry->line->histogram->selection->name_table;
	const struct display_name *display_name =
		entry->branch.node ? entry->branch.node->display_name : NULL;

	for (size_t i = 0; entry->kind == ENTRY_ROW && !display_name && i < ARRAY_SIZE(keys); i++)
		display_name = entry_cell(entry, keys[i]);
	if (!display_name || !display_name->frame)
		return NULL;
	return name_table_get(
		name_table,
		name_table_of_frames(name_table, GRANULARITY_FUNCTION)[display_name->frame]);
}
