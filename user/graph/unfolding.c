#include "graph/unfolding.h"

#include <string.h>
#include <xxhash.h>

#include "base/containers.h"

/* Opening everything would list each stack once for each of its frames. */
#define SLIVER_PERCENT 1.0

struct open_entry {
	uint64_t key;
};

/* One pass over the report. */
struct listing {
	struct unfolding *unfolding;
	const struct report_line *line;
	struct call_tree *tree;
	/*
	 * Opens what it meets of @least_weight: everywhere, or at and below the entry @opens_key.
	 */
	bool opens_all;
	uint64_t opens_key;
	int64_t least_weight;
};

static uint64_t key_below(uint64_t key, const struct term *term)
{
	key = XXH3_64bits_withSeed(term->dso, strlen(term->dso), key + term->inlined);
	return XXH3_64bits_withSeed(term->text, strlen(term->text), key);
}

static bool is_open(struct unfolding *unfolding, uint64_t key)
{
	return unfolding->open && hmgeti(unfolding->open, key) >= 0;
}

static void set_open(struct unfolding *unfolding, uint64_t key, bool open)
{
	if (open)
		hmputs(unfolding->open, ((struct open_entry){ key }));
	else
		(void)hmdel(unfolding->open, key);
}

/* Returns whether it is open. @opening says whether all is being opened here, and is updated. */
static bool add_entry(struct listing *listing, struct entry entry, bool *opening)
{
	struct unfolding *unfolding = listing->unfolding;

	*opening |= entry.key == listing->opens_key;
	if (*opening && entry.can_open && entry.branch.kind == BRANCH_NODE &&
	    entry.branch.tally.weight >= listing->least_weight)
		set_open(unfolding, entry.key, true);
	entry.line = listing->line;
	entry.open = entry.can_open && is_open(unfolding, entry.key);
	arrput(unfolding->entries, entry);
	return entry.open;
}

static void add_sequel(struct listing *listing, struct call_node *node, uint64_t key,
		       uint32_t depth)
{
	struct entry entry = { key, .branch = { BRANCH_NODE, node, node->total },
			       .kind = ENTRY_SEQUEL, .depth = depth };

	add_entry(listing, entry, &(bool){ 0 });
}

/* A branch whose children are still to be listed. Stacks are too deep for recursion. */
struct pending {
	struct entry entry;
	bool opening;
};

static void push_branches(struct listing *listing, struct pending **pending, struct call_node *node,
			  struct pending above)
{
	const struct report *report = listing->unfolding->report;
	struct call_nodes children;
	uint64_t key = above.entry.key;
	uint32_t depth = above.entry.depth + 1;

	while ((children = call_tree_children(listing->tree, node)).count &&
	       children.nodes->total.weight == node->total.weight) {
		node = children.nodes;
		add_sequel(listing, node, key = key_below(key, node->term), depth);
	}

	/* An open [...] gives way to what it stood for. */
	bool whole = is_open(listing->unfolding, key + BRANCH_PRUNED);
	AUTO_ARRFREE struct branch *branches = pruned_branches(
		listing->tree, node, whole ? &(struct pruning){} : &report->pruning);

	for (size_t i = arrlenu(branches); i--;) {
		struct call_node *child = branches[i].node;
		struct entry entry = {
			.key = child ? key_below(key, child->term) : key + branches[i].kind,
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

static void add_tree(struct listing *listing, struct pending row)
{
	AUTO_ARRFREE struct pending *pending = NULL;

	push_branches(listing, &pending, call_tree_root(listing->tree), row);
	while (arrlen(pending)) {
		struct pending next = arrpop(pending);

		if (add_entry(listing, next.entry, &next.opening) && next.entry.branch.node)
			push_branches(listing, &pending, next.entry.branch.node, next);
	}
}

static void add_chains(struct listing *listing, struct pending row)
{
	const struct report *report = listing->unfolding->report;
	AUTO_ARRFREE struct branch *chains = pruned_chains(listing->tree, &report->pruning);

	array_for_each(chain, chains) {
		AUTO_ARRFREE struct call_node **nodes = NULL;
		struct entry entry = { row.entry.key + chain->kind, .branch = *chain,
				       .whole = report->pruning.total,
				       .kind = chain->node ? ENTRY_CHAIN : ENTRY_BRANCH,
				       .depth = row.entry.depth + 1 };

		for (struct call_node *node = chain->node; node && node->term;
		     node = node->parent) {
			entry.key = key_below(entry.key, node->term);
			arrput(nodes, node);
		}
		add_entry(listing, entry, &(bool){ 0 });
		for (size_t i = arrlenu(nodes); report->options.graph.type == GRAPH_FLAT && i--;) {
			add_sequel(listing, nodes[i], entry.key + i + 1, entry.depth + 1);
			arrlast(listing->unfolding->entries).branch.tally = chain->tally;
		}
	}
}

static void add_graph(struct listing *listing, struct pending row)
{
	const struct report *report = listing->unfolding->report;
	struct call_tree **tree = &listing->unfolding->trees[listing->line - report->lines];
	enum graph_type type = report->options.graph.type;

	listing->tree = *tree = *tree ?: report_line_tree(report, listing->line);
	if (type == GRAPH_FLAT || type == GRAPH_FOLDED)
		add_chains(listing, row);
	else
		add_tree(listing, row);
}

static void list_entries(struct listing listing)
{
	struct unfolding *unfolding = listing.unfolding;
	const struct report *report = unfolding->report;
	bool searching = *unfolding->search;
	/* Of a hierarchy: the deepest level that shows, and which levels are being opened. */
	size_t deepest = 0;
	bool opening[MAX_SORT_KEYS + 1] = { listing.opens_all };

	arrclear(unfolding->entries);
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
			const struct term *cell = histogram_cell(line->histogram, line->row, key);

			entry.key = key_below(entry.key, cell);
			matches = matches || strcasestr(cell->text, unfolding->search);
		}
		if (!matches)
			continue;
		entry.can_open =
			is_last_level ? report->options.graph.type != GRAPH_NONE : !searching;
		listing.line = line;
		opening[level + 1] = opening[level];

		bool open = add_entry(&listing, entry, &opening[level + 1]);

		deepest = level + open;
		if (open && is_last_level)
			add_graph(&listing, (struct pending){ entry, opening[level + 1] });
	}
}

void unfolding_detach(struct unfolding *unfolding)
{
	for (size_t i = 0; unfolding->report && i < arrlenu(unfolding->report->lines); i++)
		call_tree_destroy(unfolding->trees[i]);
	free(TAKE(unfolding->trees));
	arrclear(unfolding->entries);
	unfolding->report = NULL;
}

void unfolding_deinit(struct unfolding *unfolding)
{
	unfolding_detach(unfolding);
	arrfree(unfolding->entries);
	hmfree(unfolding->open);
}

void unfolding_attach(struct unfolding *unfolding, const struct report *report, const char *search)
{
	unfolding_detach(unfolding);
	unfolding->report = report;
	unfolding->search = search;
	unfolding->trees = xcalloc(arrlenu(report->lines), sizeof(*unfolding->trees));
	list_entries((struct listing){ unfolding });
}

void unfolding_toggle(struct unfolding *unfolding, size_t position)
{
	const struct entry *entry = &unfolding->entries[position];

	set_open(unfolding, entry->key, entry->can_open && !entry->open);
	list_entries((struct listing){ unfolding });
}

static int64_t sliver_of(int64_t weight)
{
	return (int64_t)((double)weight * SLIVER_PERCENT / 100);
}

void unfolding_open_below(struct unfolding *unfolding, size_t position)
{
	const struct entry *entry = &unfolding->entries[position];

	list_entries((struct listing){ unfolding, .opens_key = entry->key,
				       .least_weight = sliver_of(entry->branch.tally.weight) });
}

void unfolding_open_all(struct unfolding *unfolding)
{
	int64_t kept = unfolding->report->selection->kept.weight;

	list_entries(
		(struct listing){ unfolding, .opens_all = true, .least_weight = sliver_of(kept) });
}

void unfolding_close_below(struct unfolding *unfolding, size_t position)
{
	const struct entry *first = &unfolding->entries[position], *entry = first;

	do
		set_open(unfolding, entry->key, false);
	while (entry++ < &arrlast(unfolding->entries) && entry->depth > first->depth);
	list_entries((struct listing){ unfolding });
}

void unfolding_close_all(struct unfolding *unfolding)
{
	hmfree(unfolding->open);
	list_entries((struct listing){ unfolding });
}

size_t unfolding_parent(const struct unfolding *unfolding, size_t position)
{
	for (size_t above = position; above--;) {
		if (unfolding->entries[above].depth < unfolding->entries[position].depth)
			return above;
	}
	return position;
}

size_t unfolding_find(const struct unfolding *unfolding, uint64_t key, size_t position)
{
	array_for_each(entry, unfolding->entries) {
		if (entry->key == key)
			return entry - unfolding->entries;
	}
	return position;
}

const struct term *entry_cell(const struct entry *entry, const char *name)
{
	const struct histogram *histogram = entry->line->histogram;
	int key = sort_keys_find(&histogram->options.keys, name);

	return key < 0 ? NULL : histogram_cell(histogram, entry->line->row, key);
}

const struct term *entry_function(const struct entry *entry)
{
	static const char *const keys[] = { "sym",     "symbol_to", "symbol_from",
					    "srcline", "parent",    "caller" };
	struct glossary *glossary = entry->line->histogram->selection->glossary;
	const struct term *term = entry->branch.node ? entry->branch.node->term : NULL;

	for (size_t i = 0; entry->kind == ENTRY_ROW && !term && i < ARRAY_SIZE(keys); i++)
		term = entry_cell(entry, keys[i]);
	if (!term || !term->frame)
		return NULL;
	return glossary_term(glossary,
			     glossary_frame_terms(glossary, ASPECT_FUNCTION)[term->frame]);
}
