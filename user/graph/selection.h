/* One sample type of a profile, after a filter: where every view starts. */
#pragma once

#include "graph/display_name.h"
#include "graph/filter.h"

#define AUTO_SELECTION CLEANUP(selection_destroy_indirect)

/* A weight, and the number of samples that it came from. */
struct tally {
	int64_t weight;
	int64_t count;
	/* What thinning adds to the variance of @count, which is otherwise @count itself. */
	double thinning_variance;
};

struct selection_options {
	struct filter filter;
	/* Unless it is empty, as when zeroed, this period stands for the whole profile. */
	struct interval time;
	size_t column;
	/* Shares are of what the filter kept, not of everything. */
	bool relative;
	/* For one side of a comparison, from function_names_init_pair(). They are borrowed. */
	const struct function_names *compared_names;
};

struct selection {
	/* What was given, cut to its period, and what the filter left of it. All ids belong to
	 * @profile. */
	const struct profile *source, *profile;
	size_t column;
	/* -1 where the file does not say how many samples there were. Counts are then 0. */
	int count_column;
	bool is_thinned;
	/* One of the two sample types of --memory. */
	bool is_memory;
	const char *event, *unit;
	/* Before the filter, after it, and the one of the two that shares are of. */
	struct tally whole, kept, total;
	/* As filter_row_frames() gives it. */
	bool *row_frames;
	/* By stack id, how many frames are the waiter's. NULL in a profile without wakers. */
	uint32_t *waiter_depths;
	struct name_table *name_table;
	struct function_names function_names;
	struct profile *sliced, *filtered;
};

/* Borrows @profile. Words its failure, where weights are negative or their sum overflows. */
int selection_create(const struct profile *profile, const struct selection_options *options,
		     struct selection **result);
void selection_destroy(struct selection *selection);

bool selection_is_time(const struct selection *selection);
bool selection_is_size(const struct selection *selection);

/* @sample runs up to profile->samples.count. One that is not selected has the weight 0. */
struct tally selection_tally(const struct selection *selection, uint32_t sample);
/* Never empty: a sample without frames stands under [unknown]. A wait's waker is left out. */
struct stack selection_stack(const struct selection *selection, uint32_t sample);
/* The same, followed by FRAME_NAME_WOKEN_BY and the waker's frames where there are any. */
struct stack selection_stack_with_waker(const struct selection *selection, uint32_t sample);
/* Those frames alone, or an empty stack. */
struct stack selection_waker_stack(const struct selection *selection, uint32_t sample);

static inline void selection_destroy_indirect(struct selection **selection)
{
	selection_destroy(*selection);
}

static inline void tally_add(struct tally *sum, struct tally amount)
{
	sum->weight += amount.weight;
	sum->count += amount.count;
	sum->thinning_variance += amount.thinning_variance;
}

static inline struct tally tally_minus(struct tally a, struct tally b)
{
	return (struct tally){ a.weight - b.weight, a.count - b.count,
			       a.thinning_variance - b.thinning_variance };
}

/* For sorting, heaviest first. */
static inline int tally_compare(struct tally a, struct tally b)
{
	return (a.weight < b.weight) - (a.weight > b.weight);
}

static inline double percent_of(int64_t part, int64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
