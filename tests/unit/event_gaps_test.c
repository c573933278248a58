/* When the recorder looks at an event's debt again, with a budget that the test plays. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/memory.h"
#include "capture/sampler_state.h"
#include "record/event_gaps.h"

static void a_storm_that_pauses_is_looked_at_again(UNUSED void **state)
{
	struct budget budget = {};
	uint64_t seen_run_ns = 0;
	struct sampler sampler = { .settings.event_count = 1,
				   .budgets = &budget,
				   .budget_count = 1,
				   .seen_runs_ns = &seen_run_ns };
	const struct record_options options = { .mode = MODE_EVENT, .event_count = 1 };
	struct event_gaps gaps = {};

	assert_int_equal(event_gaps_check(&gaps, &options, &sampler, NULL), UINT64_MAX);
	budget.began_ns = monotonic_ns();
	budget.buckets[PRIORITY_USUAL].debt_ns = BUDGET_BURST_NS;
	budget.buckets[PRIORITY_USUAL].is_overflowing = true;

	/* No program runs from here on. The next would wake nobody, as the overflow goes on. */
	uint64_t due_ns;

	do
		due_ns = event_gaps_check(&gaps, &options, &sampler, NULL);
	while (gaps.events->debt_ns);
	assert_true(due_ns <= monotonic_ns() + NS_PER_SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_that_pauses_is_looked_at_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
