/*
 * A row is a group, the values of the keys that belong to a sample, and a site, the values of
 * those that belong to a frame or an edge. Samples are taken a group at a time, so that the row of
 * a frame is found in an array by its site, with no hashing.
 */
#include "graph/histogram.h"

#include <string.h>

#include "base/containers.h"
#include "graph/process_names.h"
#include "graph/waking_function.h"

#define NO_SITE UINT32_MAX
#define NO_GROUP UINT32_MAX
#define NO_ROW UINT32_MAX
#define FETCH_BATCH 64
#define NO_WAKER "[none]"

struct histogram_index {
	/* Tuples with a display name for every key, 0 for keys of the other kind. */
	struct interner groups, sites;
	/* By frame id, for frame keys. */
	uint32_t *frame_sites;
	/* The selected samples, by group. Group g ends at @group_ends[g]. */
	uint32_t *samples, *group_ends;
	/* Each row's samples. */
	uint32_t *members;
	const display_name_id *key_names[MAX_SORT_KEYS];
	/* By frame id, for the `waker` key. */
	struct code_role *roles;
	/* By sample, for the `process` key. */
	display_name_id *processes;
	bool has_frames, has_edges;
};

static bool belongs_to_sample(const struct sort_key *key)
{
	return key->scope < KEY_FRAME;
}

static uint32_t intern_site(struct histogram *histogram, frame_id from, frame_id to)
{
	const struct sort_keys *keys = &histogram->options.keys;
	const bool *row_frames = histogram->selection->row_frames;
	struct histogram_index *index = histogram->index;
	display_name_id tuple[MAX_SORT_KEYS];

	if (row_frames && !row_frames[from] && !row_frames[to])
		return NO_SITE;
	for (size_t i = 0; i < keys->count; i++) {
		frame_id frame = keys->keys[i]->scope == KEY_EDGE_FROM ? from : to;

		tuple[i] = belongs_to_sample(keys->keys[i]) ? 0 : index->key_names[i][frame];
	}
	return interner_add(&index->sites, tuple, keys->count * sizeof(*tuple));
}

/* @parents is by frame id, and NULL where no pattern was given. */
static const frame_id *innermost_parent(struct stack stack, const bool *parents)
{
	for (size_t i = parents ? stack.depth : 0; i--;) {
		if (parents[stack.frames[i]])
			return &stack.frames[i];
	}
	return NULL;
}

static display_name_id name_waker(const struct histogram *histogram, uint32_t sample,
				  const display_name_id *display_names)
{
	const struct selection *selection = histogram->selection;
	struct stack waker = selection_waker_stack(selection, sample);

	if (!waker.depth)
		return name_table_add_text(selection->name_table, NO_WAKER);
	return display_names[waker.frames[waking_function(selection->profile,
							  histogram->index->roles, waker)]];
}

/* NO_GROUP for a sample that is left out. */
static uint32_t intern_group(struct histogram *histogram, uint32_t sample, const bool *parents)
{
	const struct selection *selection = histogram->selection;
	const struct sort_keys *keys = &histogram->options.keys;
	label_set_id labels = profile_sample(selection->profile, sample)->labels;
	struct stack stack = selection_stack(selection, sample);
	const frame_id *parent = innermost_parent(stack, parents);
	display_name_id tuple[MAX_SORT_KEYS] = {};

	if (!parent && histogram->options.hide_other)
		return NO_GROUP;
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = keys->keys[i];
		const display_name_id *display_names = histogram->index->key_names[i];

		if (key->scope == KEY_LABEL)
			tuple[i] = name_table_add_label(selection->name_table, labels,
							sort_key_label(key));
		else if (key->scope == KEY_PROCESS)
			tuple[i] = histogram->index->processes[sample];
		else if (key->scope == KEY_ENTRY_POINT)
			tuple[i] = display_names[stack.frames[0]];
		else if (key->scope == KEY_WAKER)
			tuple[i] = name_waker(histogram, sample, display_names);
		else if (key->scope == KEY_PARENT)
			tuple[i] = parent ?
					   display_names[*parent] :
					   name_table_add_text(selection->name_table, PARENT_OTHER);
	}
	return interner_add(&histogram->index->groups, tuple, keys->count * sizeof(*tuple));
}

static uint32_t *find_groups(struct histogram *histogram)
{
	const struct selection *selection = histogram->selection;
	const struct profile *profile = selection->profile;
	const struct histogram_options *options = &histogram->options;
	AUTO_FREE bool *parents = frames_matching(profile, options->parent);
	bool by_labels_alone = !parents && !histogram->index->roles &&
			       !histogram->index->processes &&
			       !sort_keys_have_scope(&options->keys, KEY_ENTRY_POINT);
	AUTO_FREE uint32_t *known_plus_one = xcalloc(profile->label_sets.count, sizeof(uint32_t));
	uint32_t *groups = xcalloc(profile->samples.count, sizeof(*groups));

	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		uint32_t *known = &known_plus_one[profile_sample(profile, sample)->labels];

		groups[sample] = NO_GROUP;
		if (!selection_tally(selection, sample).weight)
			continue;
		groups[sample] = *known ? *known - 1 : intern_group(histogram, sample, parents);
		if (by_labels_alone)
			*known = groups[sample] + 1;
	}
	return groups;
}

static void group_samples(struct histogram *histogram)
{
	struct histogram_index *index = histogram->index;
	uint32_t sample_count = histogram->selection->profile->samples.count;
	AUTO_FREE uint32_t *groups = find_groups(histogram);
	uint32_t *starts = xcalloc(index->groups.count + 1, sizeof(*starts));

	for (uint32_t sample = 0; sample < sample_count; sample++) {
		if (groups[sample] != NO_GROUP)
			starts[groups[sample] + 1]++;
	}
	for (uint32_t group = 0; group < index->groups.count; group++)
		starts[group + 1] += starts[group];
	index->samples = xcalloc(sample_count, sizeof(*index->samples));
	for (uint32_t sample = 0; sample < sample_count; sample++) {
		if (groups[sample] != NO_GROUP)
			index->samples[starts[groups[sample]]++] = sample;
	}
	index->group_ends = starts;
}

/* The outermost position in @stack that can make a row. An edge stands where it leads. */
static size_t first_position(const struct histogram *histogram, struct stack stack)
{
	if (histogram->index->has_edges)
		return 1;
	return histogram->options.children ? 0 : stack.depth - 1;
}

static uint32_t site_at(struct histogram *histogram, struct stack stack, size_t position)
{
	if (histogram->index->has_edges)
		return intern_site(histogram, stack.frames[position - 1], stack.frames[position]);
	return histogram->index->frame_sites[stack.frames[position]];
}

/* @site_rows holds the last row made for each site, which may be of an earlier group. */
static struct row *find_row(struct histogram *histogram, uint32_t **site_rows, uint32_t group,
			    uint32_t site)
{
	while (arrlenu(*site_rows) <= site)
		arrput(*site_rows, NO_ROW);

	uint32_t *position = &(*site_rows)[site];

	if (*position == NO_ROW || histogram->rows[*position].group != group) {
		*position = arrlenu(histogram->rows);
		arrput(histogram->rows,
		       ((struct row){ .group = group, .site = site, .least_depth = UINT32_MAX }));
	}
	return &histogram->rows[*position];
}

static void count_sample(struct histogram *histogram, uint32_t **site_rows, uint32_t group,
			 uint32_t sample)
{
	const struct histogram_index *index = histogram->index;
	struct stack stack = selection_stack(histogram->selection, sample);
	struct tally tally = selection_tally(histogram->selection, sample);

	for (size_t i = first_position(histogram, stack); i < stack.depth; i++) {
		uint32_t site = site_at(histogram, stack, i);

		if (site == NO_SITE)
			continue;

		struct row *row = find_row(histogram, site_rows, group, site);

		if (row->member_count && row->last_sample == sample) {
			row->recursive = index->has_frames || index->has_edges;
		} else {
			tally_add(&row->children, tally);
			row->last_sample = sample;
			row->member_count++;
			row->least_depth = MIN(row->least_depth, i);
		}
		if (index->has_edges)
			row->self = row->children;
		else if (i == stack.depth - 1)
			tally_add(&row->self, tally);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct histogram *histogram = context;
	const struct row *a = left, *b = right;
	/* Of two equal rows the caller, which has less Self, reads better first. */
	int order = tally_compare(a->children, b->children) ?: tally_compare(b->self, a->self);

	if (!order && histogram->options.children)
		order = (a->least_depth > b->least_depth) - (a->least_depth < b->least_depth);
	for (size_t key = 0; !order && key < histogram->options.keys.count; key++) {
		const struct display_name *ours = histogram_cell(histogram, a, key);
		const struct display_name *theirs = histogram_cell(histogram, b, key);

		order = ours == theirs ? 0 : display_name_compare(ours, theirs);
	}
	return order;
}

static void prepare_index(struct histogram *histogram)
{
	const struct sort_keys *keys = &histogram->options.keys;
	const struct selection *selection = histogram->selection;
	struct histogram_index *index = histogram->index = xcalloc(1, sizeof(*index));

	index->has_frames = sort_keys_have_scope(keys, KEY_FRAME);
	index->has_edges = sort_keys_have_edges(keys);
	if (sort_keys_have_scope(keys, KEY_WAKER))
		index->roles = code_roles_create(selection, false);
	if (sort_keys_have_scope(keys, KEY_PROCESS))
		index->processes = process_names_create(selection);
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->keys[i]->scope > KEY_PROCESS)
			index->key_names[i] = name_table_of_frames(selection->name_table,
								   keys->keys[i]->granularity);
	}
	if (!index->has_edges) {
		index->frame_sites = xcalloc(selection->profile->frames.count, sizeof(uint32_t));
		for (frame_id frame = 0; frame < selection->profile->frames.count; frame++)
			index->frame_sites[frame] = intern_site(histogram, frame, frame);
	}
	group_samples(histogram);
}

struct histogram *histogram_create(const struct selection *selection,
				   const struct histogram_options *options)
{
	struct histogram *histogram = xcalloc(1, sizeof(*histogram));
	uint32_t *site_rows = NULL;

	histogram->selection = selection;
	histogram->options = *options;
	prepare_index(histogram);

	const struct histogram_index *index = histogram->index;

	for (uint32_t group = 0, i = 0; group < index->groups.count; group++) {
		for (; i < index->group_ends[group]; i++)
			count_sample(histogram, &site_rows, group, index->samples[i]);
	}
	arrfree(site_rows);
	if (histogram->rows && !options->unsorted)
		qsort_r(histogram->rows, arrlenu(histogram->rows), sizeof(struct row), compare_rows,
			histogram);
	return histogram;
}

void histogram_destroy(struct histogram *histogram)
{
	if (!histogram)
		return;
	interner_deinit(&histogram->index->groups);
	interner_deinit(&histogram->index->sites);
	free(histogram->index->frame_sites);
	free(histogram->index->samples);
	free(histogram->index->group_ends);
	free(histogram->index->members);
	free(histogram->index->roles);
	free(histogram->index->processes);
	free(histogram->index);
	arrfree(histogram->rows);
	free(histogram);
}

const struct display_name *histogram_cell(const struct histogram *histogram, const struct row *row,
					  size_t key)
{
	const display_name_id *tuple = belongs_to_sample(histogram->options.keys.keys[key]) ?
					       interner_key(&histogram->index->groups, row->group) :
					       interner_key(&histogram->index->sites, row->site);

	return name_table_get(histogram->selection->name_table, tuple[key]);
}

void histogram_cells(const struct histogram *histogram, const struct row *row,
		     const struct display_name **cells)
{
	for (size_t key = 0; key < histogram->options.keys.count; key++)
		cells[key] = histogram_cell(histogram, row, key);
}

/* Where the next member of a site's row goes, and the sample that went there last. */
struct member_cursor {
	uint32_t *next;
	uint32_t last_sample_plus_one;
};

static void list_member(struct histogram *histogram, struct member_cursor *cursors, uint32_t sample)
{
	struct stack stack = selection_stack(histogram->selection, sample);

	for (size_t i = first_position(histogram, stack); i < stack.depth; i++) {
		uint32_t site = histogram->index->frame_sites[stack.frames[i]];

		if (site != NO_SITE && cursors[site].last_sample_plus_one != sample + 1) {
			cursors[site].last_sample_plus_one = sample + 1;
			*cursors[site].next++ = sample;
		}
	}
}

static void list_members(struct histogram *histogram)
{
	struct histogram_index *index = histogram->index;
	AUTO_FREE struct member_cursor *cursors = xcalloc(index->sites.count, sizeof(*cursors));
	/* The rows of each group, as linked lists of positions plus one. */
	AUTO_FREE uint32_t *heads = xcalloc(index->groups.count, sizeof(*heads));
	AUTO_FREE uint32_t *links = xcalloc(arrlenu(histogram->rows), sizeof(*links));
	size_t count = 0;

	for (uint32_t i = 0; i < arrlenu(histogram->rows); i++) {
		struct row *row = &histogram->rows[i];

		row->first_member = count;
		count += row->member_count;
		links[i] = heads[row->group];
		heads[row->group] = i + 1;
	}
	index->members = xcalloc(count, sizeof(*index->members));
	for (uint32_t group = 0, i = 0; group < index->groups.count; group++) {
		for (uint32_t link = heads[group]; link; link = links[link - 1]) {
			const struct row *row = &histogram->rows[link - 1];

			cursors[row->site].next = &index->members[row->first_member];
		}
		for (; i < index->group_ends[group]; i++)
			list_member(histogram, cursors, index->samples[i]);
	}
}

static struct stack row_chain(const struct histogram *histogram, const struct row *row,
			      struct stack stack, enum call_order order)
{
	const uint32_t *sites = histogram->index->frame_sites;

	if (!histogram->index->has_frames || !histogram->options.children)
		return stack;
	if (order == ORDER_CALLEE) {
		while (sites[stack.frames[stack.depth - 1]] != row->site)
			stack.depth--;
	} else {
		size_t start = row->least_depth;

		while (sites[stack.frames[start]] != row->site)
			start++;
		stack = (struct stack){ stack.frames + start, stack.depth - start };
	}
	return stack;
}

struct call_tree *histogram_row_tree(struct histogram *histogram, const struct row *row,
				     enum granularity granularity, enum call_order order)
{
	const struct selection *selection = histogram->selection;
	struct call_tree *tree = call_tree_create(selection, granularity, order);

	if (histogram->index->has_edges)
		return tree;
	if (!histogram->index->members)
		list_members(histogram);

	const uint32_t *members = &histogram->index->members[row->first_member];

	/* A row's samples lie all over the heap. Fetching a batch at once overlaps the waits. */
	for (size_t start = 0; start < row->member_count; start += FETCH_BATCH) {
		size_t count = MIN(row->member_count - start, FETCH_BATCH);
		struct stack stacks[FETCH_BATCH];
		struct tally tallies[FETCH_BATCH];

		for (size_t i = 0; i < count; i++) {
			stacks[i] = selection_stack(selection, members[start + i]);
			tallies[i] = selection_tally(selection, members[start + i]);
			__builtin_prefetch(stacks[i].frames);
			__builtin_prefetch(&stacks[i].frames[stacks[i].depth - 1]);
		}
		for (size_t i = 0; i < count; i++)
			call_tree_add(tree, row_chain(histogram, row, stacks[i], order),
				      tallies[i]);
	}
	return tree;
}
