/* Tallies added up by a pair of ids, of which the first is dense. Zeroed, it is empty. */
#pragma once

#include "graph/summary.h"

#define AUTO_SUMS CLEANUP(sums_deinit)

struct sum_key {
	uint32_t first, second;
};

struct sum {
	struct sum_key key;
	struct tally tally;
	/* Its position before sorting. */
	uint32_t id;
};

struct sums {
	/* An stb_ds array. */
	struct sum *items;
	/* Private: positions in @items. A key without a second id needs no hashing. */
	uint32_t *by_first, *by_pair;
	struct interner pairs;
};

void sums_deinit(struct sums *sums);

/* Returns the sum's id. */
uint32_t sums_add(struct sums *sums, struct sum_key key, struct tally tally);
/* The id, or INTERNER_MISSING. */
uint32_t sums_find(const struct sums *sums, struct sum_key key);
/* Leaves the few heaviest, in order. Nothing may be added or looked up afterwards. */
void sums_keep_heaviest(struct sums *sums, size_t most);

/* These take sums by label set. The groups are an stb_ds array, empty if none has the label. */
struct summary_group *sums_group_by_label(const struct selection *selection,
					  const struct sums *label_sets, const char *key);
/* How many values a numeric label has. */
uint32_t sums_count_label(const struct profile *profile, const struct sums *label_sets,
			  const char *key);
