/* The rows of several sample types of one profile, joined by their keys. */
#pragma once

#include "graph/histogram.h"

#define MOST_SIDES 8

struct joined_row {
	/* A side that has the row, for its keys. */
	const struct histogram *histogram;
	const struct row *row;
	/* By side; zeroes where it lacks the row. */
	struct tally children[MOST_SIDES], self[MOST_SIDES];
};

struct side_by_side {
	struct selection *const *selections;
	size_t count;
	struct histogram_options options;
	struct histogram *histograms[MOST_SIDES];
	/* An stb_ds array, heaviest first by the first side, then by the next. */
	struct joined_row *rows;
	size_t hidden_rows;
	/* The sides that give instructions per cycle; -1 unless both are there. */
	int cycles, instructions;
};

/* Borrows @selections. A row is hidden if it is under @percent_limit on every side. */
void side_by_side_init(struct side_by_side *table, struct selection *const *selections,
		       size_t count, const struct histogram_options *options, double percent_limit);
void side_by_side_deinit(struct side_by_side *table);

/* From a row's tallies by side. Negative where there are too few samples to tell. */
double side_by_side_ipc(const struct side_by_side *table, const struct tally *tallies);
