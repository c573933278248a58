/* The rate of false alarms, on more steady recordings than files would allow. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/containers.h"
#include "graph/periods.h"

#define RECORDINGS_OF_A_KIND 125
#define MOST_FUNCTIONS 100

/* Function i takes 1/i of the time, in runs of random length. */
struct steady_work {
	double seconds, hertz;
	int threads, functions;
	double run_ms;
	/* The chance that a run is idle, or waits for a CPU. */
	double idle;
};

static const struct steady_work kinds[] = {
	{ 3, 999, 1, 8 },
	{ 6, 99, 2, 100 },
	{ 3, 999, 1, 2, .run_ms = 20 },
	{ 3, 999, 1, 100, .run_ms = 5 },
	{ 6, 499, 1, 30, .run_ms = 20 },
	{ 6, 499, 1, 8, .run_ms = 200 },
	{ 6, 99, 4, 8, .run_ms = 10, .idle = 0.5 },
	{ 6, 999, 1, 4, .run_ms = 10, .idle = 0.9 },
	{ 6, 499, 1, 8, .run_ms = 15, .idle = 0.2 },
};

static int draw_function(const struct steady_work *work, unsigned short seed[3])
{
	if (erand48(seed) < work->idle)
		return -1;
	return (int)pow(work->functions + 1, erand48(seed)) - 1;
}

static uint32_t add_row(struct profile *profile, int thread, int function)
{
	AUTO_FREE char *name = xasprintf("work%d", function);
	frame_id frames[] = { profile_add_reserved_frame(profile, "main"),
			      profile_add_reserved_frame(profile, name) };
	struct label tid = { profile_add_string(profile, LABEL_TID), .number = 1 + thread };

	return profile_add_row(profile, profile_add_stack(profile, frames, ARRAY_SIZE(frames)),
			       profile_add_label_set(profile, &tid, 1));
}

static void add_thread(struct profile *profile, const struct steady_work *work, int thread,
		       unsigned short seed[3])
{
	double step_ms = 1e3 / work->hertz, phase = erand48(seed), run_end_ms = 0;
	int64_t period_ns = llround(step_ms * NS_PER_MILLISECOND);
	uint32_t rows[MOST_FUNCTIONS];
	int function = -1;

	for (int i = 0; i < work->functions; i++)
		rows[i] = add_row(profile, thread, i);
	for (int tick = 0; tick + 1 < work->seconds * work->hertz; tick++) {
		double now_ms = (tick + phase) * step_ms;

		if (now_ms >= run_end_ms) {
			function = draw_function(work, seed);
			run_end_ms = now_ms - work->run_ms * log(1 - erand48(seed));
		}
		if (function < 0)
			continue;
		profile_row_values(profile, rows[function])[0]++;
		profile_row_values(profile, rows[function])[1] += period_ns;
		timeline_add(profile, (struct timeline_event){ (int64_t)now_ms, period_ns, 0,
							       rows[function], 1, 1 });
	}
}

static bool raises_alarm(const struct steady_work *work, unsigned short seed[3])
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_SELECTION struct selection *selection = NULL;

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	profile_add_type(profile, SAMPLE_TYPE_CPU, UNIT_NANOSECONDS);
	timeline_add_recorded(profile, (struct interval){ 0, llround(work->seconds * 1e3) });
	for (int thread = 0; thread < work->threads; thread++)
		add_thread(profile, work, thread, seed);
	assert_int_equal(
		selection_create(profile, &(struct selection_options){ .column = 1 }, &selection),
		0);

	struct period *periods = periods_find(selection, 1);
	bool is_alarm = periods;

	periods_destroy(periods);
	return is_alarm;
}

static void at_most_one_in_a_thousand_steady_recordings_raises_an_alarm(UNUSED void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	size_t alarms = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) * RECORDINGS_OF_A_KIND; i++)
		alarms += raises_alarm(&kinds[i % ARRAY_SIZE(kinds)], seed);
	assert_in_range(alarms, 0, ARRAY_SIZE(kinds) * RECORDINGS_OF_A_KIND / 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(at_most_one_in_a_thousand_steady_recordings_raises_an_alarm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
