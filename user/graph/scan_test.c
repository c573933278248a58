#include "graph/scan_test.h"

#include <math.h>

#include "base/containers.h"

/* Weaker stretches are not looked at, even as one of a row. */
#define LEAST_EVIDENCE 6
/* What a stretch in an even row pays for the freedom that it has in place and length. */
#define EVIDENCE_PER_REPEAT 3
#define LEAST_REPEATS 4
#define MOST_STEP_DEVIATION 0.06
#define MOST_ROW_SPREAD 2
/* Stretches that come more often than this, or fill more than this, are how the program works. */
#define LEAST_RARE_STEP_MS 250
#define MOST_RARE_PART 0.25
#define MOST_PART 0.55
/* For each stretch of the least length, how many of all lengths and places are tried in effect. */
#define TRIES_PER_PLACE 4
#define LEAST_BLOCKS 16
/* Neighbouring blocks too often lie in one run. */
#define BLOCK_LAG 3
/* A median of skewed differences is below their mean by about this much. */
#define MEDIAN_MARGIN 1.5
#define TIGHTENINGS 3
/* Outliers are stronger than the strongest of the rest by this factor. */
#define LEAST_OUTLIER_STEP 1.5

struct scan {
	const struct series *series;
	const struct scan_options *options;
	/* The level of the whole series, and 1 or -1 for the side on which the bar is. */
	double level, sign;
	double recorded_bins;
	/* By bin: not part of the rest. */
	bool *is_apart;
	double rest_amount, rest_total;
};

double series_level(const struct series *series)
{
	double amount = 0, total = 0;

	for (size_t bin = 0; bin < series->count; bin++) {
		amount += series->amounts[bin];
		total += series->totals[bin];
	}
	return total > 0 ? amount / total : 0;
}

static double length_ms(const struct scan *scan, const struct stretch *stretch)
{
	return (double)(stretch->end - stretch->start) * scan->series->bin_ms;
}

static double relative_entropy(double seen, double expected)
{
	return (seen > 0 ? seen * log(seen / expected) : 0) - seen + expected;
}

static double bound_if_independent(const struct series *series, const struct stretch *stretch,
				   double usual)
{
	double others = stretch->total - stretch->amount;

	return relative_entropy(stretch->amount, usual * stretch->total) +
	       (series->is_share ? relative_entropy(MAX(others, 0), (1 - usual) * stretch->total) :
				   0);
}

/* That of a Markov chain with two states, or of a Poisson process of geometric clumps. */
static double bound_if_in_runs(const struct series *series, const struct stretch *stretch,
			       double usual)
{
	double level = stretch->amount / stretch->total;
	double distance = series->is_share ?
				  sqrt(level * (1 - usual)) - sqrt(usual * MAX(1 - level, 0)) :
				  sqrt(level) - sqrt(usual);

	return 2 * stretch->total * distance * distance;
}

/* The next run of bins from @from on that gains against @level, up to where it has gained most. */
static struct stretch next_rise(const struct scan *scan, size_t from, size_t to, double level,
				double *gain)
{
	const struct series *series = scan->series;
	struct stretch rise = { to, to };
	double sum = 0;

	*gain = 0;
	for (size_t bin = from; bin < to; bin++) {
		sum += scan->sign * (series->amounts[bin] - level * series->totals[bin]);
		if (sum <= 0 || !series->recorded[bin]) {
			if (*gain > 0)
				break;
			sum = 0;
		} else if (sum > *gain) {
			rise = (struct stretch){ MIN(rise.start, bin), bin + 1 };
			*gain = sum;
		}
	}
	return rise;
}

static struct stretch measured(const struct series *series, struct stretch stretch)
{
	for (size_t bin = stretch.start; bin < stretch.end; bin++) {
		stretch.amount += series->amounts[bin];
		stretch.total += series->totals[bin];
	}
	return stretch;
}

/* The likeliest ends are where the level crosses half way between the usual and the stretch's. */
static struct stretch tightened(const struct scan *scan, struct stretch stretch)
{
	double level = (scan->level + stretch.amount / stretch.total) / 2, best_gain = 0, gain;
	struct stretch best = { stretch.start, stretch.end };

	for (size_t from = stretch.start; from < stretch.end;) {
		struct stretch rise = next_rise(scan, from, stretch.end, level, &gain);

		if (gain > best_gain) {
			best = rise;
			best_gain = gain;
		}
		from = rise.end;
	}
	return measured(scan->series, best);
}

static bool lasts(const struct scan *scan, const struct stretch *stretch, double least_ms)
{
	return length_ms(scan, stretch) >= least_ms && stretch->total > 0 &&
	       stretch->amount >= least_ms * scan->options->least_amount_per_ms;
}

static struct stretch *find_candidates(const struct scan *scan)
{
	const struct series *series = scan->series;
	const struct scan_options *options = scan->options;
	struct stretch *candidates = NULL;
	double gain;

	for (size_t from = 0; from < series->count;) {
		struct stretch stretch = next_rise(scan, from, series->count,
						   (scan->level + options->bar) / 2, &gain);

		from = stretch.end;
		if (length_ms(scan, &stretch) < options->least_repeated_ms)
			continue;
		stretch = measured(series, stretch);
		for (int i = 0; i < TIGHTENINGS && stretch.total > 0; i++)
			stretch = tightened(scan, stretch);
		if (!lasts(scan, &stretch, options->least_repeated_ms) ||
		    scan->sign * (stretch.amount / stretch.total - options->bar) < 0 ||
		    (double)(stretch.end - stretch.start) > MOST_PART * scan->recorded_bins)
			continue;
		stretch.strength = bound_if_in_runs(series, &stretch, scan->level);
		if (stretch.strength >= LEAST_EVIDENCE)
			arrput(candidates, stretch);
	}
	return candidates;
}

static bool are_rare(const struct scan *scan, const struct stretch *stretches)
{
	double whole_ms = scan->recorded_bins * scan->series->bin_ms, sum_ms = 0;

	array_for_each(stretch, stretches)
		sum_ms += length_ms(scan, stretch);
	return sum_ms <= MOST_RARE_PART * whole_ms &&
	       (double)arrlen(stretches) <= whole_ms / LEAST_RARE_STEP_MS;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Sorts @values. */
static double median(double *values)
{
	if (!values)
		return 0;
	qsort(values, arrlenu(values), sizeof(*values), compare_doubles);
	return values[arrlenu(values) / 2];
}

static bool are_evenly_spaced(const struct stretch *stretches)
{
	AUTO_ARRFREE double *steps = NULL;
	size_t even = 0;

	if (arrlen(stretches) < LEAST_REPEATS)
		return false;
	for (size_t i = 1; i < arrlenu(stretches); i++)
		arrput(steps, (double)(stretches[i].start - stretches[i - 1].start));

	double usual = median(steps);

	array_for_each(step, steps)
		even += fabs(*step - usual) <= MOST_STEP_DEVIATION * usual;
	return even * 4 >= arrlenu(steps) * 3;
}

static const struct stretch *strongest_of(const struct stretch *stretches)
{
	const struct stretch *strongest = stretches;

	array_for_each(stretch, stretches) {
		if (stretch->strength > strongest->strength)
			strongest = stretch;
	}
	return strongest;
}

static struct stretch *at_least(const struct stretch *stretches, double strength)
{
	struct stretch *chosen = NULL;

	array_for_each(stretch, stretches) {
		if (stretch->strength >= strength)
			arrput(chosen, *stretch);
	}
	return chosen;
}

static void set_apart(struct scan *scan, const struct stretch *stretches)
{
	array_for_each(stretch, stretches)
		memset(scan->is_apart + stretch->start, true, stretch->end - stretch->start);
}

static void measure_rest(struct scan *scan, const struct stretch *suspects)
{
	const struct series *series = scan->series;

	memset(scan->is_apart, false, series->count);
	set_apart(scan, suspects);
	set_apart(scan, scan->options->others);
	scan->rest_amount = scan->rest_total = 0;
	for (size_t bin = 0; bin < series->count; bin++) {
		scan->is_apart[bin] |= !series->recorded[bin];
		if (scan->is_apart[bin])
			continue;
		scan->rest_amount += series->amounts[bin];
		scan->rest_total += series->totals[bin];
	}
}

/* Never quite 0 or 1, which no finite rest can show. */
static double usual_level(const struct scan *scan)
{
	return (scan->rest_amount + 0.5) / (scan->rest_total + 1);
}

/* The rest of @values, as an stb_ds array of blocks that each have a total of at least @size. */
static double *sum_blocks(const struct scan *scan, const float *values, double size)
{
	double *blocks = NULL, sum = 0, filled = 0;

	for (size_t bin = 0; bin < scan->series->count; bin++) {
		if (scan->is_apart[bin])
			continue;
		sum += values[bin];
		filled += scan->series->totals[bin];
		if (filled < size)
			continue;
		arrput(blocks, sum);
		sum = 0;
		filled = 0;
	}
	return blocks;
}

/* How many times as much the rest varies as independent samples would. */
static double own_dispersion(const struct scan *scan, double size)
{
	AUTO_ARRFREE double *amounts = sum_blocks(scan, scan->series->amounts, size);
	AUTO_ARRFREE double *totals = sum_blocks(scan, scan->series->totals, size);
	double usual = usual_level(scan), squares = 0, variance = 0;

	for (size_t i = 0; i < arrlenu(amounts); i++) {
		squares += (amounts[i] - usual * totals[i]) * (amounts[i] - usual * totals[i]);
		variance += usual * totals[i] * (scan->series->is_share ? 1 - usual : 1);
	}
	/* Two standard errors up, since few blocks often show too little. */
	return variance > 0 ? squares / variance * (1 + 2 * sqrt(2 / (double)arrlen(amounts))) : 0;
}

/* A program that is seldom idle varies little, and yet its few gaps show how long one can be. */
static double gap_dispersion(const struct scan *scan)
{
	double length = 0, lengths = 0, squares = 0;

	for (size_t bin = 0; bin <= scan->series->count; bin++) {
		if (bin < scan->series->count && !scan->is_apart[bin] &&
		    !scan->series->amounts[bin]) {
			length++;
			continue;
		}
		lengths += length;
		squares += length * length;
		length = 0;
	}
	return lengths ? usual_level(scan) * squares / lengths : 0;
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

/* By the median over nearby blocks, which other unusual periods do not move. */
static double common_dispersion(const struct scan *scan, double size)
{
	AUTO_ARRFREE double *totals = sum_blocks(scan, scan->series->totals, size);
	AUTO_ARRFREE double *differences = NULL;
	AUTO_ARRFREE double **common = NULL;

	array_for_each(values, scan->series->common)
		arrput(common, sum_blocks(scan, *values, size));
	for (size_t block = BLOCK_LAG; block < arrlenu(totals); block++)
		arrput(differences, block_difference(common, totals, block));
	array_for_each(blocks, common)
		arrfree(*blocks);
	return 1 + MEDIAN_MARGIN * (median(differences) - 1);
}

static double evidence(const struct scan *scan, const struct stretch *stretch, double dispersion)
{
	const struct series *series = scan->series;
	double usual = usual_level(scan);
	/* The usual level is an estimate too. */
	double certainty = scan->rest_total / (scan->rest_total + stretch->total);

	return certainty *
	       MIN(bound_if_independent(series, stretch, usual) / series->least_dispersion,
		   bound_if_in_runs(series, stretch, usual) /
			   MAX(dispersion, series->least_dispersion));
}

static double needed_evidence(const struct scan *scan)
{
	const struct scan_options *options = scan->options;
	double places =
		scan->recorded_bins * MIN(scan->series->bin_ms / options->least_repeated_ms, 1);

	return log(TRIES_PER_PLACE * MAX(places, 1) / options->false_alarm);
}

/* A row needs it together, and others each for itself. */
static bool have_evidence(const struct scan *scan, const struct stretch *suspects, bool as_row,
			  double dispersion)
{
	double sum = 0, least = INFINITY;

	array_for_each(stretch, suspects) {
		double own = evidence(scan, stretch, dispersion);

		sum += own - EVIDENCE_PER_REPEAT;
		least = MIN(least, own);
	}
	return (as_row ? sum : least) >= needed_evidence(scan);
}

/* A block cannot show runs that are longer than itself, so a dispersion near its size means more.
 */
static double unsaturated(double dispersion, double size)
{
	return dispersion / MAX(1 - (dispersion - 1) / size, 0.1);
}

/* Against the rest of the series, which is then all that is not among @suspects. */
static bool stand_out(struct scan *scan, const struct stretch *suspects, bool as_row)
{
	measure_rest(scan, suspects);
	if (scan->rest_total < LEAST_BLOCKS)
		return false;

	const struct stretch *strongest = strongest_of(suspects);
	double size = MIN(strongest->total, scan->rest_total / LEAST_BLOCKS);
	/* A program's cycle may fit one size of block, and seem not to vary at all. */
	double dispersion = fmax(own_dispersion(scan, size), own_dispersion(scan, size * 2 / 3));

	if (scan->series->is_share)
		dispersion = unsaturated(dispersion, size);
	if (scan->sign < 0)
		dispersion = fmax(dispersion, gap_dispersion(scan));
	return have_evidence(scan, suspects, as_row, dispersion) &&
	       (!scan->series->common ||
		have_evidence(scan, suspects, as_row,
			      unsaturated(common_dispersion(scan, size), size)));
}

/*
 * Stalls hide each other, since each makes the rest seem noisy. So, as in Rosner's test for
 * outliers, the most are taken of which even the weakest stands out from what is left.
 */
static struct stretch *find_outliers(struct scan *scan, const struct stretch *candidates)
{
	AUTO_ARRFREE double *strengths = NULL;
	struct stretch *found = NULL;

	array_for_each(stretch, candidates)
		arrput(strengths, stretch->strength);
	qsort(strengths, arrlenu(strengths), sizeof(*strengths), compare_doubles);
	for (size_t i = 0; i < arrlenu(strengths); i++) {
		bool is_last = i + 1 == arrlenu(strengths);

		if (strengths[i] < needed_evidence(scan) * scan->series->least_dispersion / 2 ||
		    (i && !is_last && strengths[i] < LEAST_OUTLIER_STEP * strengths[i - 1]))
			continue;

		AUTO_ARRFREE struct stretch *suspects = at_least(candidates, strengths[i]);

		if (!(is_last || are_rare(scan, suspects)) || !stand_out(scan, suspects, false))
			continue;
		array_for_each(stretch, suspects) {
			if (lasts(scan, stretch, scan->options->least_ms))
				arrput(found, *stretch);
		}
		break;
	}
	return found;
}

/* Stretches that are much alike, unlike all others, and come at even steps. */
static struct stretch *find_row(struct scan *scan, const struct stretch *candidates)
{
	double least = strongest_of(candidates)->strength / MOST_ROW_SPREAD, weakest = INFINITY;
	AUTO_ARRFREE struct stretch *row = at_least(candidates, least);

	array_for_each(stretch, row)
		weakest = MIN(weakest, stretch->strength);

	AUTO_ARRFREE struct stretch *alike = at_least(candidates, weakest / MOST_ROW_SPREAD);

	if (arrlen(alike) - arrlen(row) > arrlen(row) / (2 * LEAST_REPEATS))
		return NULL;
	return are_rare(scan, row) && are_evenly_spaced(row) && stand_out(scan, row, true) ?
		       TAKE(row) :
		       NULL;
}

struct scan_result scan_test(const struct series *series, const struct scan_options *options)
{
	struct scan scan = { series, options, series_level(series) };

	scan.sign = options->bar > scan.level ? 1 : -1;
	for (size_t bin = 0; bin < series->count; bin++)
		scan.recorded_bins += series->recorded[bin];

	AUTO_ARRFREE struct stretch *candidates = scan.level > 0 ? find_candidates(&scan) : NULL;

	if (!candidates)
		return (struct scan_result){};

	AUTO_FREE bool *is_apart = scan.is_apart = xcalloc(series->count, sizeof(*is_apart));
	struct stretch *found = find_row(&scan, candidates) ?: find_outliers(&scan, candidates);

	return (struct scan_result){ found, usual_level(&scan) };
}
