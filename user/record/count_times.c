#include "record/count_times.h"

#include "base/clock.h"
#include "base/containers.h"
#include "record/window.h"

#define LATE_PERIODS 4

struct count_times count_times_index(const struct batch *batch)
{
	const struct drain *drain = &batch->drain;
	struct count_times times = { batch,
				     xcalloc_resident(arrlenu(drain->counts) + 1, sizeof(uint32_t)),
				     xcalloc(arrlenu(drain->times) + 1, sizeof(uint32_t)) };

	for (uint32_t place = arrlenu(drain->times); place; place--)
		times.next[place] = TAKE_LEAVING(times.first[drain->times[place - 1].count], place);
	return times;
}

void count_times_deinit(struct count_times *times)
{
	free(times->first);
	free(times->next);
}

/* The sweep comes a moment before a window's end, and the drain a moment after it. */
static int64_t tick_in(struct interval window, uint64_t ns, int64_t ticks_before_end)
{
	return MAX(MIN((int64_t)(ns / NS_PER_MILLISECOND), window.end_ms - ticks_before_end),
		   window.start_ms);
}

/* Under --wall a sample weighs the time since the last, which is long if the host stopped the CPU.
 */
static uint64_t stopped_ns(const struct profile *profile, const struct count *count,
			   const struct count_time *time)
{
	bool is_late = count->key.state == STATE_RUNNING &&
		       time->weight > LATE_PERIODS * (uint64_t)profile->period * time->samples;

	return is_late && profile_find_type(profile, SAMPLE_TYPE_WALL) >= 0 ? time->weight : 0;
}

void count_times_add(const struct count_times *times, const struct count *count,
		     struct profile *profile, uint32_t row)
{
	const struct drain *drain = &times->batch->drain;
	struct interval window = batch_window(times->batch);

	for (uint32_t place = times->first[count - drain->counts]; place;
	     place = times->next[place]) {
		const struct count_time *time = &drain->times[place - 1];
		uint64_t length_ns = count->key.state == STATE_RUNNING ? 0 : time->weight;
		int64_t start_ms = tick_in(window, time->ns - stopped_ns(profile, count, time), 1);

		timeline_add(
			profile,
			(struct timeline_event){
				.start_ms = start_ms,
				.length_ms = tick_in(window, time->ns + length_ns, 0) - start_ms,
				.sample = row,
				.count = time->samples,
				.weight = time->weight,
				.column = COLUMN_WEIGHT + count->key.event,
			});
	}
}
