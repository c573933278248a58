/* How much something changed between two profiles, and whether chance would explain it. */
#pragma once

#include "graph/selection.h"

/* So wide because a table has hundreds of rows, and each is a chance to be fooled. */
#define NOISE_STANDARD_ERRORS 3

struct comparison {
	/* Made with by_name. */
	const struct selection *before, *after;
	/* Compares weights, not shares. */
	bool absolute;
};

struct change {
	struct tally before, after;
	/* Percentage points of share. If absolute, the weight gained, in percent of all BEFORE. */
	double points;
	/* Never where a profile does not say how many samples it has. */
	bool within_noise;
};

struct change change_between(const struct comparison *comparison, struct tally before,
			     struct tally after);

/* The most, in either direction, that any part of these two can have changed, in points. */
double change_bound(const struct comparison *comparison, struct tally before, struct tally after);

bool comparison_knows_noise(const struct comparison *comparison);

/* For sorting: the largest first, and growth before an equal loss. */
int change_compare(const struct change *a, const struct change *b);
