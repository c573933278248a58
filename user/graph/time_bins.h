/* A selection's weight over time, in bins of equal length. */
#pragma once

#include "graph/selection.h"

enum thread_state {
	/* Also every sample of a profile without states. */
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_BLOCKED,
	THREAD_STATES,
};

struct time_bins {
	const struct selection *selection;
	int64_t start_ms, width_ms;
	size_t count;
	/* By bin, the part of it in which the recorder ran. */
	float *recorded;
	/* By sample. Sample s has the pieces from piece_starts[s] up to [s + 1]. */
	uint8_t *states;
	uint32_t *piece_starts;
	struct bin_piece *pieces;
	/* By sample, the weight that has a time. */
	double *weights;
};

/* Makes up to @most bins, none shorter than @least_ms. The profile must have times. */
void time_bins_init(struct time_bins *bins, const struct selection *selection, size_t most,
		    int64_t least_ms);
void time_bins_deinit(struct time_bins *bins);

/* By bin, the weight of an stb_ds array of @samples in units of @unit. The caller frees. */
float *time_bins_sum(const struct time_bins *bins, const uint32_t *samples, double unit);

/* An stb_ds array of the samples that have times and are in a state whose bit is in @states. */
uint32_t *time_bins_samples(const struct time_bins *bins, unsigned int states);

/* From the start of bin @start to that of bin @end. */
struct interval time_bins_interval(const struct time_bins *bins, size_t start, size_t end);

/* What @event adds to @selection's sample type. */
int64_t selection_event_weight(const struct selection *selection,
			       const struct timeline_event *event);
