#include "graph/series_rest.h"

#include <math.h>

#include "graph/median.h"

#define LEAST_BLOCKS 16
/* Neighbouring blocks too often lie in one run. */
#define BLOCK_LAG 3
/* A median of skewed differences is below their mean by about this much. */
#define MEDIAN_MARGIN 1.5
#define LONG_BLOCKS 32
#define LEAST_ALIKE_PART 0.25
#define LEAST_MAIN_PART 0.75

static void set_apart(struct series_rest *rest, const struct stretch *stretches)
{
	array_for_each(stretch, stretches)
		memset(rest->is_apart + stretch->start, true, stretch->end - stretch->start);
}

bool series_rest_measure(struct series_rest *rest, const struct stretch *suspects,
			 const struct stretch *others)
{
	const struct series *series = rest->series;

	for (size_t bin = 0; bin < series->count; bin++)
		rest->is_apart[bin] = !series->recorded[bin];
	set_apart(rest, suspects);
	set_apart(rest, others);
	rest->amount = rest->total = 0;
	for (size_t bin = 0; bin < series->count; bin++) {
		if (rest->is_apart[bin])
			continue;
		rest->amount += series->amounts[bin];
		rest->total += series->totals[bin];
	}
	return rest->total >= LEAST_BLOCKS;
}

/* Never quite 0 or 1, which no finite rest can show. */
double series_rest_level(const struct series_rest *rest)
{
	return (rest->amount + 0.5) / (rest->total + 1);
}

/* The rest of @values, as an stb_ds array of blocks that each have a total of at least @size. */
static double *sum_blocks(const struct series_rest *rest, const float *values, double size)
{
	double *blocks = NULL, sum = 0, filled = 0;

	for (size_t bin = 0; bin < rest->series->count; bin++) {
		if (rest->is_apart[bin])
			continue;
		sum += values[bin];
		filled += rest->series->totals[bin];
		if (filled < size)
			continue;
		arrput(blocks, sum);
		sum = 0;
		filled = 0;
	}
	return blocks;
}

/* How many times as much the rest varies as independent samples would. */
static double own_dispersion(const struct series_rest *rest, double size)
{
	AUTO_ARRFREE double *amounts = sum_blocks(rest, rest->series->amounts, size);
	AUTO_ARRFREE double *totals = sum_blocks(rest, rest->series->totals, size);
	double usual = series_rest_level(rest), squares = 0, variance = 0;

	for (size_t i = 0; i < arrlenu(amounts); i++) {
		squares += (amounts[i] - usual * totals[i]) * (amounts[i] - usual * totals[i]);
		variance += usual * totals[i] * (rest->series->is_share ? 1 - usual : 1);
	}
	/* Two standard errors up, since few blocks often show too little. */
	return variance > 0 ? squares / variance * (1 + 2 * sqrt(2 / (double)arrlen(amounts))) : 0;
}

/* A program that is seldom idle varies little, and yet its few gaps show how long one can be. */
double series_rest_gap_dispersion(const struct series_rest *rest)
{
	double length = 0, lengths = 0, squares = 0;

	for (size_t bin = 0; bin <= rest->series->count; bin++) {
		if (bin < rest->series->count && !rest->is_apart[bin] &&
		    !rest->series->amounts[bin]) {
			length++;
			continue;
		}
		lengths += length;
		squares += length * length;
		length = 0;
	}
	return lengths ? series_rest_level(rest) * squares / lengths : 0;
}

/* Pearson's statistic for two blocks, over its degrees of freedom. */
static double block_difference(double *const *common, const double *totals, size_t block)
{
	double whole[2] = { totals[block - BLOCK_LAG], totals[block] },
	       left[2] = { whole[0], whole[1] };
	double sum = 0;
	int cells = 0;

	for (size_t i = 0; i <= arrlenu(common); i++) {
		double a = i < arrlenu(common) ? common[i][block - BLOCK_LAG] : left[0];
		double b = i < arrlenu(common) ? common[i][block] : left[1];
		double cross = a * whole[1] - b * whole[0];

		left[0] -= a;
		left[1] -= b;
		if (a + b < 0.5)
			continue;
		sum += cross * cross / (whole[0] * whole[1] * (a + b));
		cells++;
	}
	return cells > 1 ? sum / (cells - 1) : 0;
}

/* By the median over nearby blocks, which other unusual periods do not move. @alike is the part of
 * the pairs that do not differ. */
static double common_dispersion(const struct series_rest *rest, double size, double *alike)
{
	AUTO_ARRFREE double *totals = sum_blocks(rest, rest->series->totals, size);
	AUTO_ARRFREE double *differences = NULL;
	AUTO_ARRFREE double **common = NULL;

	array_for_each(values, rest->series->common)
		arrput(common, sum_blocks(rest, *values, size));
	for (size_t block = BLOCK_LAG; block < arrlenu(totals); block++)
		arrput(differences, block_difference(common, totals, block));
	array_for_each(blocks, common)
		arrfree(*blocks);
	*alike = 0;
	array_for_each(difference, differences)
		*alike += !*difference / (double)arrlen(differences);
	return 1 + MEDIAN_MARGIN * (median(differences) - 1);
}

/* A block cannot show runs that are longer than itself, so a dispersion near its size means more.
 */
static double unsaturated(double dispersion, double size)
{
	return dispersion / MAX(1 - (dispersion - 1) / size, 0.1);
}

static double block_size(const struct series_rest *rest, double total)
{
	return MIN(total, rest->total / LEAST_BLOCKS);
}

double series_rest_dispersion(const struct series_rest *rest, double total)
{
	double size = block_size(rest, total);
	/* A program's cycle may fit one size of block, and seem not to vary at all. */
	double dispersion = fmax(own_dispersion(rest, size), own_dispersion(rest, size * 2 / 3));

	return rest->series->is_share ? unsaturated(dispersion, size) : dispersion;
}

/* Then the others are rare, and their runs are unusual periods and not the program's way. */
static bool has_main_function(const struct series_rest *rest)
{
	array_for_each(values, rest->series->common) {
		double sum = 0;

		for (size_t bin = 0; bin < rest->series->count; bin++)
			sum += rest->is_apart[bin] ? 0 : (*values)[bin];
		if (sum >= LEAST_MAIN_PART * rest->total)
			return true;
	}
	return false;
}

double series_rest_common_dispersion(const struct series_rest *rest, double total)
{
	double size = block_size(rest, total), long_size = rest->total / LONG_BLOCKS, alike;
	double dispersion = unsaturated(common_dispersion(rest, size, &alike), size);

	/* Blocks that lie in one run do not differ at all, so longer ones must measure it. */
	if (size >= long_size || alike < LEAST_ALIKE_PART || has_main_function(rest))
		return dispersion;
	return fmax(dispersion, unsaturated(common_dispersion(rest, long_size, &alike), long_size));
}
