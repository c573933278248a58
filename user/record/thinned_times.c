#include "record/thinned_times.h"

#include "base/containers.h"

/* With fewer, each walk's share would vary more. With more, stacks would stray further in time. */
#define WALKS_IN_A_RUN 16

/* Events that are near in time. */
struct run {
	/* stb_ds arrays of places in the drain's times, earliest first. */
	uint32_t *walked, *thinned;
	uint64_t walks, walked_weight, thinned_weight;
};

static int compare_times(const void *left, const void *right, void *context)
{
	const struct count_time *times = context;
	uint64_t a = times[*(const uint32_t *)left].ns, b = times[*(const uint32_t *)right].ns;

	return (a > b) - (a < b);
}

static bool is_walked(const struct drain *drain, uint32_t place)
{
	return !drain->counts[drain->times[place].count].key.is_thinned;
}

/* Moves @samples of the events at @place to @count. Returns their weight. */
static uint64_t move_events(struct drain *drain, uint32_t place, uint32_t samples, uint32_t count)
{
	struct count_time *from = &drain->times[place];
	struct count_time moved = { from->ns, (__uint128_t)from->weight * samples / from->samples,
				    count, samples };

	drain->counts[from->count].samples -= samples;
	drain->counts[from->count].weight -= moved.weight;
	drain->counts[count].samples += samples;
	drain->counts[count].weight += moved.weight;
	if (samples == from->samples) {
		*from = moved;
	} else {
		from->samples -= samples;
		from->weight -= moved.weight;
		arrput(drain->times, moved);
	}
	return moved.weight;
}

/* In order of time, each walk takes thinned events until it has its share of their weight. */
static void spread_run(struct drain *drain, struct run *run)
{
	uint64_t walked_weight = 0, moved_weight = 0;
	size_t next = 0;

	array_for_each(place, run->walked) {
		struct count_time walk = drain->times[*place];

		walked_weight += walk.weight;

		uint64_t due = (__uint128_t)run->thinned_weight * walked_weight /
			       MAX(run->walked_weight, 1);

		while (next < arrlenu(run->thinned)) {
			struct count_time time = drain->times[run->thinned[next]];
			uint64_t each = MAX(time.weight / time.samples, 1);
			uint64_t samples = (due - MIN(due, moved_weight) + each / 2) / each;

			if (samples > time.samples || place == &arrlast(run->walked))
				samples = time.samples;
			if (samples)
				moved_weight +=
					move_events(drain, run->thinned[next], samples, walk.count);
			if (samples < time.samples)
				break;
			next++;
		}
	}
	arrclear(run->walked);
	arrclear(run->thinned);
	*run = (struct run){ run->walked, run->thinned };
}

void thinned_times_spread(struct drain *drain, uint32_t *places)
{
	struct run run = {};
	uint64_t walks_left = 0, last_tick = 0;

	qsort_r(places, arrlenu(places), sizeof(*places), compare_times, drain->times);
	array_for_each(place, places)
		walks_left += is_walked(drain, *place) ? drain->times[*place].samples : 0;
	array_for_each(place, places) {
		struct count_time time = drain->times[*place];

		/* Within a tick the log does not keep the order. */
		if (run.walks >= WALKS_IN_A_RUN && walks_left >= WALKS_IN_A_RUN &&
		    time.ns / TIME_TICK_NS != last_tick)
			spread_run(drain, &run);
		last_tick = time.ns / TIME_TICK_NS;
		if (is_walked(drain, *place)) {
			arrput(run.walked, *place);
			run.walked_weight += time.weight;
			run.walks += time.samples;
			walks_left -= time.samples;
		} else {
			arrput(run.thinned, *place);
			run.thinned_weight += time.weight;
		}
	}
	spread_run(drain, &run);
	arrfree(run.walked);
	arrfree(run.thinned);
}
