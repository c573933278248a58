/*
 * Switches generations and empties the idle one. It all happens in mapped memory: the kernel skips
 * samples, uncounted, on a CPU that is inside a BPF map call.
 */
#include "base/containers.h"
#include "capture/sampler_state.h"

/* A mere acquire could pass the store that switches generations. See enter() in bpf/workplace.h. */
#define READ_SHARED(value) __atomic_load_n(&(value), __ATOMIC_SEQ_CST)
#define LANE_POLL_MICROSECONDS 20

bool sampler_is_half_full(const struct sampler *sampler)
{
	if (arrlenu(sampler->codes) > CODE_BYTES_PER_DRAIN / 2 ||
	    sampler->process_bytes > PROCESS_BYTES_PER_DRAIN / 2)
		return true;

	const struct generation *active =
		&sampler->control->generations[sampler->control->generation];

	return MAX(READ_SHARED(active->chunks), READ_SHARED(active->counts)) >
		       sampler->settings.capacity / 2 ||
	       READ_SHARED(active->time_blocks) > sampler->settings.time_blocks / 2;
}

static uint64_t taken_in(const struct sampler *sampler, uint32_t generation)
{
	uint64_t taken = 0;

	for (size_t i = 0; i < sampler->lane_count; i++)
		taken += READ_SHARED(sampler->lanes[i].taken[generation]);
	return taken;
}

void sampler_progress(const struct sampler *sampler, uint64_t *taken, uint64_t *lost)
{
	*taken = taken_in(sampler, sampler->control->generation);
	*lost = READ_SHARED(sampler->control->generations[sampler->control->generation].lost);
}

/* The recorder's own lane is busy only where the task iterator was abandoned. */
static void wait_for_running_programs(const struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->settings.recorder_lane; i++) {
		__u64 sequence = READ_SHARED(sampler->lanes[i].sequence);

		while (sequence % 2 && READ_SHARED(sampler->lanes[i].sequence) == sequence)
			usleep(LANE_POLL_MICROSECONDS);
	}
}

static void take_times(struct sampler *sampler, uint32_t number, struct drain *drain)
{
	const struct generation *generation = &sampler->control->generations[number];
	size_t blocks = sampler->settings.time_blocks;
	struct count_time *log = &sampler->time_log[number * blocks * TIME_BLOCK_ENTRIES];
	size_t entries = MIN(generation->time_blocks, blocks) * TIME_BLOCK_ENTRIES;

	arrsetcap(drain->times, entries);
	for (size_t i = 0; i < entries; i++) {
		if (log[i].samples)
			arrput(drain->times, log[i]);
		log[i].samples = 0;
	}
	drain->lost_times = generation->lost_times;
}

static void take_generation(struct sampler *sampler, uint32_t number, struct drain *drain)
{
	struct generation *generation = &sampler->control->generations[number];
	size_t capacity = sampler->settings.capacity, slots = sampler->settings.index_slots;
	size_t counts = MIN(generation->counts, capacity);

	*drain = (struct drain){ number, taken_in(sampler, number), generation->lost };
	if (counts)
		memcpy(arraddnptr(drain->counts, counts), &sampler->counts[number * capacity],
		       counts * sizeof(*drain->counts));
	stack_set_add_chunks(&drain->stacks, &sampler->chunks[number * capacity],
			     MIN(generation->chunks, capacity));
	take_times(sampler, number, drain);

	if (counts || generation->chunks) {
		memset(&sampler->chunk_index[number * slots], 0, slots * sizeof(__u64));
		memset(&sampler->count_index[number * slots], 0, slots * sizeof(__u64));
	}
	for (struct lane *lane = sampler->lanes; lane < sampler->lanes + sampler->lane_count;
	     lane++) {
		drain->short_waits += TAKE_LEAVING(lane->short_waits[number], 0);
		drain->short_wait_ns += TAKE_LEAVING(lane->short_wait_ns[number], 0);
		lane->taken[number] = 0;
		lane->next_time[number] = 0;
	}
	*generation = (struct generation){};
}

void sampler_drain(struct sampler *sampler, struct drain *drain)
{
	__atomic_fetch_add(&sampler->control->drains, 1, __ATOMIC_RELAXED);

	uint32_t idle = __atomic_exchange_n(&sampler->control->generation,
					    !sampler->control->generation, __ATOMIC_SEQ_CST);

	wait_for_running_programs(sampler);
	/* A record that a newer program has yet to finish would hide the older ones behind it. */
	wait_for_running_programs(sampler);
	sampler_consume(sampler);
	sampler_follow_cpus(sampler);
	take_generation(sampler, idle, drain);
	sampler_take_overhead(sampler, drain);
	memory_tables_take_losses(sampler, drain);
	sampler_take_processes(sampler, drain);
	drain->codes = TAKE(sampler->codes);
}

void drain_deinit(struct drain *drain)
{
	arrfree(drain->counts);
	arrfree(drain->times);
	arrfree(drain->codes);
	process_news_free(drain->processes);
	stack_set_deinit(&drain->stacks);
}
