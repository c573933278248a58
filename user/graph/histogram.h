/* A histogram: one row for each tuple of sort keys that a selection's samples give. */
#pragma once

#include "graph/call_tree.h"
#include "graph/sort_key.h"

#define AUTO_HISTOGRAM CLEANUP(histogram_destroy_indirect)
#define PARENT_OTHER "[other]"

struct histogram_options {
	/* Frame keys and edge keys do not mix. */
	struct sort_keys keys;
	/* Every frame makes a row, not only the innermost. Edges always count this way. */
	bool children;
	/* For the `parent` key. */
	const regex_t *parent;
	bool hide_other;
	/* For a caller that has an order of its own. */
	bool unsorted;
};

struct row {
	/* Without children mode the two are equal, as they are for edges. */
	struct tally children, self;
	/* Some stack reaches it more than once. */
	bool recursive;
	/* Equal for rows that agree in all keys that belong to the sample. */
	uint32_t group;
	/* Private. */
	uint32_t site, member_count, last_sample, least_depth;
	size_t first_member;
};

struct histogram {
	const struct selection *selection;
	struct histogram_options options;
	/* An stb_ds array, heaviest first. */
	struct row *rows;
	struct histogram_index *index;
};

/* Borrows @selection, and @options->parent for the call. */
struct histogram *histogram_create(const struct selection *selection,
				   const struct histogram_options *options);
void histogram_destroy(struct histogram *histogram);

/* The value of the sort key at position @key. */
const struct display_name *histogram_cell(const struct histogram *histogram, const struct row *row,
					  size_t key);
/* Fills @cells with the value of each key. */
void histogram_cells(const struct histogram *histogram, const struct row *row,
		     const struct display_name **cells);

/*
 * The chains that @row's samples add to it, which weigh as much as its Children. Edges have none.
 * The first call indexes the samples; later ones cost only as much as the row has samples.
 */
struct call_tree *histogram_row_tree(struct histogram *histogram, const struct row *row,
				     enum granularity granularity, enum call_order order);

static inline void histogram_destroy_indirect(struct histogram **histogram)
{
	histogram_destroy(*histogram);
}
