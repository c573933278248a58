/* What the recorder keeps of times and processes stays bounded, however long it runs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/facts.h"
#include "profile/quality.h"
#include "record/jit_stacks.h"
#include "record/process_table.h"

#define START_NS (1800000000 * NS_PER_SECOND)
#define DAY_SECONDS 86400

static void tell(struct drain *drain, uint32_t pid, enum process_change change)
{
	struct process_record record = { START_NS + pid, START_NS + pid, pid, 1, change };

	arrput(drain->processes, (struct process_news){ record });
}

static void unsampled_processes_past_the_limit_are_counted(UNUSED void **state)
{
	const uint32_t at_a_time = 1000, total = 100 * at_a_time, sampled = total - 5;
	AUTO_PROFILE struct profile *window = profile_create();
	struct process_table table = {};

	for (uint32_t first = 2; first < total + 2; first += at_a_time) {
		CLEANUP(drain_deinit) struct drain drain = {};

		for (uint32_t pid = first; pid < first + at_a_time; pid++) {
			tell(&drain, pid, PROCESS_FORKED);
			tell(&drain, pid, PROCESS_EXITED);
		}
		arrput(drain.counts, ((struct count){ .samples = 1, .key.pid = sampled }));
		process_table_add_drain(&table, &drain, window);
	}
	process_table_add_drain(&table, &(struct drain){}, window);
	assert_int_equal(arrlen(window->processes.list), 65536 + 1);
	assert_int_equal(profile_count(window, COUNT_OMITTED_PROCESSES), total - 65536 - 1);
	assert_non_null(processes_find(window, sampled, INT64_MAX));
	process_table_deinit(&table);
}

static void a_day_of_held_jit_stacks_keeps_to_the_budget(UNUSED void **state)
{
	const __u64 frame = (__u64)FRAME_JIT << FRAME_TAG_SHIFT | 0x1000;
	const size_t budget = 4096, processes = 8;
	struct jit_stacks stacks = { .timeline_budget = budget };
	struct batch batch = { .window_start_ns = START_NS,
			       .window_duration_ns = DAY_SECONDS * NS_PER_SECOND };

	arrput(batch.drain.counts, ((struct count){ .samples = 1, .weight = 1 }));
	arrput(batch.drain.times, ((struct count_time){ .samples = 1, .weight = 1 }));

	CLEANUP(count_times_deinit) struct count_times times = count_times_index(&batch);

	for (uint32_t second = 0; second < DAY_SECONDS; second++) {
		batch.drain.times->ns = START_NS + second * NS_PER_SECOND;
		jit_stacks_hold(&stacks, 1 + second % processes, 0, &frame, 1, batch.drain.counts,
				&times);
		assert_in_range(stacks.held_times, 1, budget + budget / 16);
	}
	jit_stacks_deinit(&stacks);
	drain_deinit(&batch.drain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unsampled_processes_past_the_limit_are_counted),
		cmocka_unit_test(a_day_of_held_jit_stacks_keeps_to_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
