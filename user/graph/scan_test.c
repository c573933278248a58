#include "graph/scan_test.h"

#include <math.h>

#include "graph/median.h"
#include "graph/series_rest.h"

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
#define TIGHTENINGS 3
/* Outliers are stronger than the strongest of the rest by this factor. */
#define LEAST_OUTLIER_STEP 1.5

struct scan {
	const struct series *series;
	const struct scan_options *options;
	/* The level of the whole series, and 1 or -1 for the side on which the bar is. */
	double level, sign;
	double recorded_bins;
	struct series_rest rest;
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

static double evidence(const struct scan *scan, const struct stretch *stretch, double dispersion)
{
	const struct series *series = scan->series;
	double usual = series_rest_level(&scan->rest);
	/* The usual level is an estimate too. */
	double certainty = scan->rest.total / (scan->rest.total + stretch->total);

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

/* Against the rest of the series, which is then all that is not among @suspects. */
static bool stand_out(struct scan *scan, const struct stretch *suspects, bool as_row)
{
	struct series_rest *rest = &scan->rest;

	if (!series_rest_measure(rest, suspects, scan->options->others))
		return false;

	double total = strongest_of(suspects)->total;
	double dispersion = series_rest_dispersion(rest, total);

	if (scan->sign < 0)
		dispersion = fmax(dispersion, series_rest_gap_dispersion(rest));
	return have_evidence(scan, suspects, as_row, dispersion) &&
	       (!scan->series->common ||
		have_evidence(scan, suspects, as_row, series_rest_common_dispersion(rest, total)));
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

	AUTO_FREE bool *is_apart = xcalloc(series->count, sizeof(*is_apart));

	scan.rest = (struct series_rest){ series, is_apart };

	struct stretch *found = find_row(&scan, candidates) ?: find_outliers(&scan, candidates);

	return (struct scan_result){ found, series_rest_level(&scan.rest) };
}
