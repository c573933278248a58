/* The timeline's budget, which no file of a test's size reaches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/containers.h"
#include "format/load.h"
#include "format/pprof.h"
#include "graph/time_slice.h"

#define BUDGET 1000
#define ROWS 4
#define LENGTH_MS (1 << 16)

/* In each ms, one sample of weight 7 for each row. */
static struct profile *busy_profile(void)
{
	struct profile *profile = profile_create();

	profile->timeline.budget = BUDGET;
	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	profile_add_type(profile, "faults", UNIT_COUNT);
	timeline_add_recorded(profile, (struct interval){ 0, LENGTH_MS });
	for (int64_t i = 0; i < (int64_t)LENGTH_MS * ROWS; i++) {
		frame_id frame = profile_add_reserved_frame(profile, &"abcd"[i % ROWS]);
		uint32_t row = profile_add_row(profile, profile_add_stack(profile, &frame, 1), 0);

		profile_row_values(profile, row)[0]++;
		profile_row_values(profile, row)[1] += 7;
		timeline_add(profile, (struct timeline_event){ i / ROWS, 7, 0, row, 1, 1 });
		assert_true(arrlen(profile->timeline.events) <= BUDGET + ROWS);
	}
	return profile;
}

static void past_the_budget_the_resolution_halves_and_sums_stay(UNUSED void **state)
{
	AUTO_PROFILE struct profile *profile = busy_profile();
	AUTO_PROFILE struct profile *read = NULL;
	size_t size;
	AUTO_FREE void *file = pprof_encode(profile, &size);

	assert_int_equal(profile_load_memory(file, size, "file", &read), 0);
	/* Ticks of 256 ms would make 1,024 events. */
	assert_int_equal(timeline_resolution_ms(read), 512);
	assert_int_equal(timeline_untimed_weight(read, 1), 0);

	AUTO_PROFILE struct profile *part = time_slice(read, &(struct interval){ 100, 1100 }, 1);

	for (uint32_t row = 0; row < ROWS; row++) {
		assert_int_equal(profile_sample_values(part, row)[0], 1000);
		assert_int_equal(profile_sample_values(part, row)[1], 7000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(past_the_budget_the_resolution_halves_and_sums_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
