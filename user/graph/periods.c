#include "graph/periods.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers.h"
#include "graph/function_samples.h"
#include "graph/period_causes.h"
#include "graph/scan_test.h"
#include "profile/facts.h"
#include "profile/quality.h"

#define MOST_BINS 16384
#define LEAST_BIN_MS 2
#define MOST_FUNCTIONS 4096
#define COMMON_FUNCTIONS 15
#define LEAST_FUNCTION_SAMPLES 8
/* The functions that run, those that wait, pauses and bursts. */
#define FALSE_ALARM_OF_A_KIND (PERIODS_FALSE_ALARM / 4)

/* However sure we are, less than this is not worth a look. */
#define LEAST_MS 40
#define LEAST_REPEATED_MS 20
#define LEAST_SHARE_RISE 0.25
#define HIGHEST_SHARE_BAR 0.95
/* Or else a share grows so many times, by half a thread or by this much of a count. */
#define LEAST_SHARE_FACTOR 4
#define LEAST_COUNT_SHARE_RISE 0.1
#define MOST_PAUSE_LEVEL 0.2
#define LEAST_BURST_FACTOR 1.5
/* Of the mean, which the burst itself has raised. */
#define BURST_BAR 1.35
/* A clock samples a busy thread more evenly than chance would. */
#define LEAST_CLOCK_DISPERSION 0.25

/* What other programs that take the CPU, and give it back, can do to a steady one. */
#define LEAST_UNEXPLAINED_PAUSE_MS 90
#define LEAST_UNEXPLAINED_BURST_FACTOR 3
#define BRIEF_BURST_MS 150
#define THREAD_CENSUS_MS 100
#define LEAST_CORES_PER_USUAL_THREAD 1.25

/* Starting and ending are no stalls, unless they take this part of the recording. */
#define LEAST_EDGE_PART 0.1
#define EDGE_MS 50
#define START_UP_MS 300

#define STATE_BIT(state) (1U << (state))

struct search {
	const struct selection *selection;
	struct time_bins bins;
	bool has_waits;
	/* The weight that counts as one sample, and the sums of some states in that unit. */
	double unit, thinning;
	float *running;
	struct period *found;
};

static float *sum_states(const struct search *search, unsigned int states)
{
	AUTO_ARRFREE uint32_t *samples = time_bins_samples(&search->bins, states);

	return time_bins_sum(&search->bins, samples, search->unit);
}

static void measure_samples(struct search *search)
{
	const struct selection *selection = search->selection;
	double weight = 0, count = 0;

	array_for_each(event, selection->profile->timeline.events) {
		int64_t own = selection_event_weight(selection, event);

		search->has_waits |= own && search->bins.states[event->sample] != THREAD_RUNNING;
		if (!own || search->bins.states[event->sample] != THREAD_RUNNING)
			continue;
		weight += (double)own;
		count += event->count;
	}
	search->unit = count			    ? weight / count :
		       selection_is_time(selection) ? NS_PER_MILLISECOND :
						      1;
	search->thinning =
		1 + selection->kept.thinning_variance / (double)MAX(selection->kept.count, 1);
	search->running = sum_states(search, STATE_BIT(THREAD_RUNNING));
}

/* One sample that weighs many periods says that the host had stopped its CPU, and no more. */
static void forget_stopped_time(struct search *search)
{
	const struct profile *profile = search->selection->profile;
	struct time_bins *bins = &search->bins;
	int64_t least_ms = MAX(LEAST_REPEATED_MS, 4 * (int64_t)timeline_resolution_ms(profile));

	array_for_each(event, profile->timeline.events) {
		if (bins->states[event->sample] != THREAD_RUNNING || event->length_ms < least_ms)
			continue;

		int64_t first = MAX(event->start_ms - bins->start_ms, 0) / bins->width_ms;
		int64_t last = (timeline_event_end_ms(event) - 1 - bins->start_ms) / bins->width_ms;

		for (int64_t bin = first; bin <= last && bin < (int64_t)bins->count; bin++)
			bins->recorded[bin] = 0;
	}
}

/* What one busy thread adds to a series in each ms; 0 where the weight is not time. */
static double amount_per_ms(const struct search *search)
{
	return selection_is_time(search->selection) ? NS_PER_MILLISECOND / search->unit : 0;
}

static struct series series_of(const struct search *search, const float *amounts)
{
	const struct time_bins *bins = &search->bins;

	return (struct series){ bins->count,	(double)bins->width_ms,
				amounts,	bins->recorded,
				bins->recorded, .least_dispersion = search->thinning };
}

static bool is_start_or_end(const struct search *search, struct interval time)
{
	const struct profile *profile = search->selection->source;
	struct interval extent = timeline_extent(profile);
	bool saw_launch = profile_fact(profile, FACT_PROGRAM) &&
			  extent.start_ms == timeline_origin_ms(profile);

	if ((double)(time.end_ms - time.start_ms) >=
	    LEAST_EDGE_PART * (double)(extent.end_ms - extent.start_ms))
		return false;
	return time.start_ms < extent.start_ms + (saw_launch ? START_UP_MS : EDGE_MS) ||
	       time.end_ms > extent.end_ms - EDGE_MS;
}

static void add_period(struct search *search, enum period_kind kind,
		       const struct stretch *stretches)
{
	struct period period = { kind };

	array_for_each(stretch, stretches) {
		struct interval time =
			time_bins_interval(&search->bins, stretch->start, stretch->end);

		if (is_start_or_end(search, time))
			continue;
		if (stretch->strength > period.strength) {
			period.strength = stretch->strength;
			period.strongest = arrlenu(period.times);
		}
		arrput(period.times, time);
	}
	if (period.times)
		arrput(search->found, period);
}

static void scan_function(struct search *search, enum period_kind kind, const struct series *series,
			  double least_rise, size_t functions)
{
	double level = series_level(series);
	struct scan_options options = {
		.bar = fmin(fmin(level + LEAST_SHARE_RISE, HIGHEST_SHARE_BAR),
			    fmax(LEAST_SHARE_FACTOR * level, level + least_rise)),
		.least_ms = LEAST_MS,
		.least_repeated_ms = LEAST_REPEATED_MS,
		.least_amount_per_ms = amount_per_ms(search) / 2,
		.false_alarm = FALSE_ALARM_OF_A_KIND / (double)functions,
	};

	if (options.bar - level < fmin(least_rise, LEAST_SHARE_RISE) / 2)
		return;

	AUTO_ARRFREE struct stretch *stretches = scan_test(series, &options).stretches;

	add_period(search, kind, stretches);
}

/* Tests the share of @totals that each function has in the samples of @state. */
static void scan_functions(struct search *search, enum thread_state state, const float *totals)
{
	const struct time_bins *bins = &search->bins;
	AUTO_ARRFREE uint32_t *samples = time_bins_samples(bins, STATE_BIT(state));
	struct sample_set *sets =
		function_samples_create(bins, samples, LEAST_FUNCTION_SAMPLES * search->unit);
	size_t count = MIN(arrlenu(sets), MOST_FUNCTIONS);
	struct series series = series_of(search, totals);
	double threads = series_level(&series) / (amount_per_ms(search) * series.bin_ms ?: 1);
	double least_rise = amount_per_ms(search) ? 0.5 / threads : LEAST_COUNT_SHARE_RISE;

	series.totals = totals;
	series.is_share = true;
	array_for_each(set, sets) {
		if (set->is_self && arrlen(series.common) < COMMON_FUNCTIONS)
			arrput(series.common, time_bins_sum(bins, set->samples, search->unit));
	}
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE float *amounts = time_bins_sum(bins, sets[i].samples, search->unit);

		series.amounts = amounts;
		scan_function(search, state == THREAD_RUNNING ? PERIOD_CHANGE : PERIOD_WAIT,
			      &series, least_rise, count);
	}
	array_for_each(values, series.common)
		free(*values);
	arrfree(series.common);
	function_samples_destroy(sets);
}

/* A wait for a CPU is the neighbours' doing, so it counts on neither side. */
static void scan_waits(struct search *search)
{
	const struct time_bins *bins = &search->bins;
	AUTO_FREE float *totals =
		sum_states(search, STATE_BIT(THREAD_RUNNING) | STATE_BIT(THREAD_BLOCKED));

	/* Without the running time, a lone thread's every wait would be all that it does. */
	if (profile_find_type(search->selection->profile, SAMPLE_TYPE_OFF_CPU) >= 0) {
		for (size_t bin = 0; bin < bins->count; bin++)
			totals[bin] =
				fmaxf(totals[bin], bins->recorded[bin] * (float)bins->width_ms *
							   (float)amount_per_ms(search));
	}
	scan_functions(search, THREAD_BLOCKED, totals);
}

/* The mean number that run at some time within a tenth of a second, outside @bursts. */
static double usual_threads(const struct search *search, const struct stretch *bursts)
{
	const struct time_bins *bins = &search->bins;
	const struct profile *profile = search->selection->profile;
	CLEANUP(interner_deinit) struct interner blocks = {};
	CLEANUP(interner_deinit) struct interner threads = {};
	AUTO_FREE bool *in_burst = xcalloc(bins->count, sizeof(*in_burst));

	array_for_each(burst, bursts)
		memset(in_burst + burst->start, true, burst->end - burst->start);
	array_for_each(event, profile->timeline.events) {
		const struct label *tid = profile_find_label(
			profile, profile_sample(profile, event->sample)->labels, LABEL_TID);
		int64_t key[] = { event->start_ms / THREAD_CENSUS_MS, tid ? tid->number : 0 };
		size_t bin = (event->start_ms - bins->start_ms) / bins->width_ms;

		if (bin >= bins->count || in_burst[bin] ||
		    bins->states[event->sample] != THREAD_RUNNING)
			continue;
		interner_add(&blocks, key, sizeof(*key));
		interner_add(&threads, key, sizeof(key));
	}
	return (double)threads.count / MAX(blocks.count, 1);
}

/* A mild burst must take more cores than the usual threads could on an empty machine. */
static void add_bursts(struct search *search, struct scan_result bursts)
{
	double per_core = amount_per_ms(search) * (double)search->bins.width_ms;
	double beyond_threads = INFINITY;
	AUTO_ARRFREE struct stretch *kept = NULL;

	if (bursts.stretches && per_core)
		beyond_threads = fmax(LEAST_BURST_FACTOR * bursts.usual,
				      LEAST_CORES_PER_USUAL_THREAD * per_core *
					      usual_threads(search, bursts.stretches));
	array_for_each(burst, bursts.stretches) {
		bool is_brief = (double)search->bins.width_ms * burst->total < BRIEF_BURST_MS;
		double least = fmin(beyond_threads, LEAST_UNEXPLAINED_BURST_FACTOR *
							    (is_brief ? 2 : 1) * bursts.usual);

		if (burst->amount >= least * burst->total)
			arrput(kept, *burst);
	}
	add_period(search, PERIOD_BURST, kept);
}

static struct scan_result scan_rate(const struct search *search, const float *amounts, double bar,
				    double least_ms, const struct stretch *others)
{
	struct series series = series_of(search, amounts);
	struct scan_options options = {
		.bar = bar * series_level(&series),
		.least_ms = least_ms,
		.least_repeated_ms = LEAST_REPEATED_MS,
		.least_amount_per_ms = bar > 1 ? amount_per_ms(search) / 2 : 0,
		.false_alarm = FALSE_ALARM_OF_A_KIND,
		.others = others,
	};

	if (bar > 1 && amount_per_ms(search))
		series.least_dispersion *= LEAST_CLOCK_DISPERSION;
	return scan_test(&series, &options);
}

/* A full map or log misses every sample until the next drain, so even a few can make a pause. */
static void add_pauses(struct search *search, struct scan_result pauses)
{
	double missed = (double)profile_missed_in_time(search->selection->source);
	AUTO_ARRFREE struct stretch *kept = NULL;

	array_for_each(pause, pauses.stretches) {
		if (pauses.usual * pause->total - pause->amount > 2 * missed)
			arrput(kept, *pause);
	}
	add_period(search, PERIOD_PAUSE, kept);
}

static void scan_activity(struct search *search)
{
	AUTO_FREE float *active =
		sum_states(search, STATE_BIT(THREAD_RUNNING) | STATE_BIT(THREAD_RUNNABLE));
	struct scan_result bursts = scan_rate(search, search->running, BURST_BAR, LEAST_MS, NULL);
	struct scan_result pauses = scan_rate(
		search, active, MOST_PAUSE_LEVEL,
		search->has_waits ? LEAST_MS : LEAST_UNEXPLAINED_PAUSE_MS, bursts.stretches);

	/* Each makes the rest seem noisy to the other. */
	if (pauses.stretches && !bursts.stretches)
		bursts = scan_rate(search, search->running, BURST_BAR, LEAST_MS, pauses.stretches);
	add_bursts(search, bursts);
	add_pauses(search, pauses);
	arrfree(bursts.stretches);
	arrfree(pauses.stretches);
}

/* Where the recorder missed samples or their times, the program did not pause. */
static bool shows_activity(const struct selection *selection)
{
	const struct profile *profile = selection->source;
	struct quality quality = profile_quality(profile);

	return profile_find_type(profile, SAMPLE_TYPE_OFF_CPU) < 0 &&
	       !profile_count(profile, COUNT_GAP_NS) &&
	       profile_missed_in_time(profile) * 100 <= quality.recorded.samples;
}

static int compare_strengths(const void *left, const void *right)
{
	const struct period *a = left, *b = right;
	int64_t a_start = a->times[a->strongest].start_ms,
		b_start = b->times[b->strongest].start_ms;

	if (a->strength != b->strength)
		return a->strength > b->strength ? -1 : 1;
	return (a_start > b_start) - (a_start < b_start);
}

/* A short period within a far longer one is news of its own. */
static bool retells(const struct period *period, const struct period *known)
{
	struct interval time = period->times[period->strongest];

	array_for_each(other, known->times) {
		struct interval common = interval_overlap(time, *other);
		int64_t a = time.end_ms - time.start_ms, b = other->end_ms - other->start_ms;

		if (2 * (common.end_ms - common.start_ms) > MIN(a, b) && 8 * MIN(a, b) > MAX(a, b))
			return true;
	}
	return false;
}

/* Takes @found over. */
static struct period *choose(struct period *found, size_t most)
{
	struct period *chosen = NULL;

	if (found)
		qsort(found, arrlenu(found), sizeof(*found), compare_strengths);
	array_for_each(period, found) {
		bool is_new = true;

		array_for_each(known, chosen)
			is_new &= !retells(period, known);
		if (is_new && arrlenu(chosen) < most)
			arrput(chosen, *period);
		else
			arrfree(period->times);
	}
	arrfree(found);
	return chosen;
}

struct period *periods_find(const struct selection *selection, size_t most)
{
	struct search search = { selection };

	if (!timeline_exists(selection->profile) || !selection->profile->timeline.events)
		return NULL;
	time_bins_init(&search.bins, selection, MOST_BINS,
		       MAX(LEAST_BIN_MS, timeline_resolution_ms(selection->profile)));
	forget_stopped_time(&search);
	measure_samples(&search);
	scan_functions(&search, THREAD_RUNNING, search.running);
	if (search.has_waits)
		scan_waits(&search);
	if (shows_activity(selection))
		scan_activity(&search);

	struct period *periods = choose(search.found, most);

	array_for_each(period, periods)
		period_explain(period, &search.bins);
	free(search.running);
	time_bins_deinit(&search.bins);
	return periods;
}

void periods_destroy(struct period *periods)
{
	array_for_each(period, periods) {
		arrfree(period->times);
		arrfree(period->causes);
	}
	arrfree(periods);
}

const char *period_kind_name(enum period_kind kind)
{
	static const char *const names[] = { "change", "burst", "pause", "wait" };

	return names[kind];
}

double period_step_ms(const struct period *period)
{
	size_t steps = arrlenu(period->times) - 1;

	return steps ? (double)(arrlast(period->times).start_ms - period->times->start_ms) /
			       (double)steps :
		       0;
}
