#include "record/thinning.h"

#include "base/containers.h"
#include "profile/quality.h"

#define MOST_LEVELS_JOINED 3

/* Events that had the same chance of a walk, so that the walked ones are a fair sample of all. */
struct stratum {
	struct count_key key;
	struct portion walked;
	struct portion thinned;
	/* The walked ones that have had their part. */
	struct portion served;
};

static struct stratum *find_stratum(struct stratum **strata, const struct count_key *of)
{
	struct stratum blank = { { .pid = of->pid,
				   .tid = of->tid,
				   .cgroup = of->cgroup,
				   .state = of->state,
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

static void spread(struct stratum *stratum, struct count *count)
{
	struct portion walked = stratum->walked, thinned = stratum->thinned;

	count->key.thinning = 0;
	if (!walked.samples || !walked.weight)
		return;
	if (count->key.is_thinned) {
		count->samples = count->weight = 0;
		return;
	}
	count->samples += next_share(thinned.samples, walked.samples, &stratum->served.samples,
				     count->samples);
	count->weight +=
		next_share(thinned.weight, walked.weight, &stratum->served.weight, count->weight);
	while (walked.samples << count->key.thinning < walked.samples + thinned.samples)
		count->key.thinning++;
}

uint64_t *thinning_spread(struct drain *drain)
{
	uint64_t *walks = xcalloc(arrlenu(drain->counts) + 1, sizeof(*walks));
	struct stratum *strata = NULL;

	array_for_each(count, drain->counts) {
		walks[count - drain->counts] = count->key.is_thinned ? 0 : count->samples;
		if (count->key.thinning && !count->key.is_thinned)
			portion_add(&find_stratum(&strata, &count->key)->walked,
				    (struct portion){ count->samples, count->weight });
	}
	array_for_each(count, drain->counts) {
		if (!count->key.thinning || !count->key.is_thinned)
			continue;
		join_if_unwalked(&strata, count);
		portion_add(&find_stratum(&strata, &count->key)->thinned,
			    (struct portion){ count->samples, count->weight });
	}
	array_for_each(count, drain->counts) {
		if (count->key.thinning)
			spread(find_stratum(&strata, &count->key), count);
	}
	hmfree(strata);
	return walks;
}
