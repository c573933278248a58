/* For each function, the samples that it is in. */
#pragma once

#include "graph/time_bins.h"

struct sample_set {
	/* An stb_ds array. */
	uint32_t *samples;
	double weight;
	/* They are those in which one function is innermost, so no two such sets share a sample. */
	bool is_self;
};

/*
 * Of an stb_ds array of @samples, those in each function and those in its own code: an stb_ds
 * array, heaviest first. Equal sets are there once, and none is lighter than @least_weight.
 */
struct sample_set *function_samples_create(const struct time_bins *bins, const uint32_t *samples,
					   double least_weight);
void function_samples_destroy(struct sample_set *sets);
