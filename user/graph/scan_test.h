/*
 * A scan test: in which stretches of a series is the level higher or lower than chance explains?
 *
 * A stretch's evidence is minus the logarithm of a Chernoff bound on its chance in steady work. We
 * take the weaker of two bounds: that for independent samples, and that for samples which come in
 * runs of random length, as many as make the rest of the series vary as it does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Its level is the sum of @amounts over that of @totals. Amounts count samples. */
struct series {
	size_t count;
	double bin_ms;
	const float *amounts, *totals;
	/* By bin. A stretch does not cross a bin that has 0. */
	const float *recorded;
	/* The totals count samples too. Otherwise they are lengths, and the level is a rate. */
	bool is_share;
	/* A count varies at least so many times as much as one of independent samples. */
	double least_dispersion;
	/*
	 * An stb_ds array of series that add up to at most @totals. A rare function says little of
	 * how long this program's runs are, and these common ones say more.
	 */
	float **common;
};

struct stretch {
	/* Bins. */
	size_t start, end;
	double amount, total;
	/* For ranking: its evidence if samples were independent. */
	double strength;
};

struct scan_options {
	/* A stretch's level must reach this, from the side of the series' own level. */
	double bar;
	/* What one stretch needs, and what it needs if it comes again at even steps. */
	double least_ms, least_repeated_ms;
	/* For each of those ms, the least amount. */
	double least_amount_per_ms;
	/* The chance of a false alarm that this series may use up. */
	double false_alarm;
	/* An stb_ds array of stretches that do not count as the rest of the series either. */
	const struct stretch *others;
};

struct scan_result {
	/* An stb_ds array, earliest first. */
	struct stretch *stretches;
	/* The level of the rest. */
	double usual;
};

struct scan_result scan_test(const struct series *series, const struct scan_options *options);

double series_level(const struct series *series);
