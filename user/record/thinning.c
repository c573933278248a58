#include "record/thinning.h"

#include "base/containers.h"
#include "profile/quality.h"
#include "record/thinned_times.h"

#define MOST_LEVELS_JOINED 3

/* Events that had the same chance of a walk, so that the walked ones are a fair sample of all. */
struct stratum {
	struct count_key key;
	struct portion walked;
	struct portion thinned;
	/* The walked ones that have had their part. */
	struct portion served;
	/* An stb_ds array of the places of their times, if they have any. */
	uint32_t *times;
};

static struct stratum *find_stratum(struct stratum **strata, const struct count_key *of)
{
	struct stratum blank = { { .pid = of->pid,
				   .tid = of->tid,
				   .cgroup = of->cgroup,
				   .state = of->state,
				   .event = of->event,
				   .thinning = of->thinning } };

	memcpy(blank.key.comm, of->comm, COMM_SIZE);
	if (hmgeti(*strata, blank.key) < 0)
		hmputs(*strata, blank);
	return hmgetp(*strata, blank.key);
}

/* A stratum can miss every walk by chance. The nearest one with more walks then takes it over. */
static void join_if_unwalked(struct stratum **strata, struct count *count)
{
	struct count_key key = count->key;

	for (int i = 0; i <= MOST_LEVELS_JOINED && key.thinning; i++, key.thinning--) {
		if (find_stratum(strata, &key)->walked.samples) {
			count->key = key;
			return;
		}
	}
}

/* What @part of @whole gets of @amount. Rounding the running sum makes the parts add up. */
static uint64_t next_share(uint64_t amount, uint64_t whole, uint64_t *served, uint64_t part)
{
	uint64_t before = (__uint128_t)amount * *served / whole;

	*served += part;
	return (__uint128_t)amount * *served / whole - before;
}

static void spread_untimed(struct stratum *stratum, struct count *count)
{
	struct portion walked = stratum->walked, thinned = stratum->thinned;

	if (count->key.is_thinned) {
		count->samples = count->weight = 0;
		return;
	}
	count->samples += next_share(thinned.samples, walked.samples, &stratum->served.samples,
				     count->samples);
	count->weight +=
		next_share(thinned.weight, walked.weight, &stratum->served.weight, count->weight);
}

static void spread(struct stratum *stratum, struct count *count)
{
	struct portion walked = stratum->walked, thinned = stratum->thinned;

	count->key.thinning = 0;
	if (!walked.samples || !walked.weight)
		return;
	if (!stratum->times)
		spread_untimed(stratum, count);
	while (walked.samples << count->key.thinning < walked.samples + thinned.samples)
		count->key.thinning++;
}

/* Splits each count with a chance below one, so that all or none of its events have times. */
static bool *split_by_times(struct drain *drain)
{
	size_t length = arrlenu(drain->counts);
	AUTO_FREE struct portion *timed = xcalloc(length + 1, sizeof(*timed));
	bool *has_times = xcalloc(2 * length + 1, sizeof(*has_times));

	array_for_each(time, drain->times)
		portion_add(&timed[time->count], (struct portion){ time->samples, time->weight });
	for (size_t i = 0; i < length; i++) {
		struct count rest = drain->counts[i];

		has_times[i] = rest.key.thinning && timed[i].samples;
		if (!has_times[i] || timed[i].samples == rest.samples)
			continue;
		rest.samples -= drain->counts[i].samples = timed[i].samples;
		rest.weight -= drain->counts[i].weight = timed[i].weight;
		arrput(drain->counts, rest);
	}
	return has_times;
}

static void spread_timed(struct drain *drain, const bool *has_times, struct stratum **strata)
{
	array_for_each(time, drain->times) {
		if (has_times[time->count]) {
			struct stratum *stratum =
				find_stratum(strata, &drain->counts[time->count].key);

			arrput(stratum->times, time - drain->times);
		}
	}
	map_for_each(stratum, *strata) {
		if (stratum->walked.weight && stratum->thinned.samples)
			thinned_times_spread(drain, stratum->times);
	}
}

uint64_t *thinning_spread(struct drain *drain)
{
	AUTO_FREE bool *has_times = split_by_times(drain);
	uint64_t *walks = xcalloc(arrlenu(drain->counts) + 1, sizeof(*walks));
	/* Those without times, and those with. */
	struct stratum *strata[2] = {};

	array_for_each(count, drain->counts) {
		struct stratum **own = &strata[has_times[count - drain->counts]];

		walks[count - drain->counts] = count->key.is_thinned ? 0 : count->samples;
		if (count->key.thinning && !count->key.is_thinned)
			portion_add(&find_stratum(own, &count->key)->walked,
				    (struct portion){ count->samples, count->weight });
	}
	array_for_each(count, drain->counts) {
		struct stratum **own = &strata[has_times[count - drain->counts]];

		if (!count->key.thinning || !count->key.is_thinned)
			continue;
		join_if_unwalked(own, count);
		portion_add(&find_stratum(own, &count->key)->thinned,
			    (struct portion){ count->samples, count->weight });
	}
	spread_timed(drain, has_times, &strata[true]);
	array_for_each(count, drain->counts) {
		if (count->key.thinning)
			spread(find_stratum(&strata[has_times[count - drain->counts]], &count->key),
			       count);
	}
	map_for_each(stratum, strata[true])
		arrfree(stratum->times);
	hmfree(strata[false]);
	hmfree(strata[true]);
	return walks;
}
