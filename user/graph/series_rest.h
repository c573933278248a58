/*
 * What is left of a series without its suspect stretches: the level and the noise that they must
 * beat. A dispersion says how many times as much a count varies as one of independent samples.
 */
#pragma once

#include "graph/scan_test.h"

struct series_rest {
	const struct series *series;
	/* By bin: not part of the rest. */
	bool *is_apart;
	double amount, total;
};

/* Leaves out two stb_ds arrays of stretches. False where too little is left to tell anything. */
bool series_rest_measure(struct series_rest *rest, const struct stretch *suspects,
			 const struct stretch *others);

double series_rest_level(const struct series_rest *rest);

/* In stretches of @total: of the series itself, and of the common ones beside it. */
double series_rest_dispersion(const struct series_rest *rest, double total);
double series_rest_common_dispersion(const struct series_rest *rest, double total);
/* By the lengths of its runs of empty bins. */
double series_rest_gap_dispersion(const struct series_rest *rest);
