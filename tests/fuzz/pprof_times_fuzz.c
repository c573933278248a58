/* The times of a fixed profile. What is accepted must add up, be searched, and be written again. */
#include "base/containers.h"
#include "format/load.h"
#include "format/pprof.h"
#include "format/pprof_times.h"
#include "graph/activity.h"
#include "graph/periods.h"
#include "graph/time_slice.h"

#define ROWS 3
#define WEIGHT_COLUMN 1

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_rows(struct profile *profile, struct pprof_tables *tables)
{
	static const char *const states[ROWS] = { "running", "running", "sleeping" };

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	profile_add_type(profile, SAMPLE_TYPE_WALL, UNIT_NANOSECONDS);
	for (uint32_t row = 0; row < ROWS; row++) {
		frame_id frame = profile_add_reserved_frame(profile, &"abc"[row]);
		struct label state = { profile_add_string(profile, LABEL_STATE),
				       profile_add_string(profile, states[row]) };
		int64_t *values = profile_add_sample(profile, profile_add_stack(profile, &frame, 1),
						     profile_add_label_set(profile, &state, 1));

		values[0] = 1000;
		values[WEIGHT_COLUMN] = 1000000000;
		arrput(tables->rows, row);
		arrput(tables->values, values[0]);
		arrput(tables->values, values[WEIGHT_COLUMN]);
		arrput(tables->strings, state.text);
	}
}

static int64_t weight_in(const struct profile *profile, struct interval interval)
{
	AUTO_PROFILE struct profile *part = time_slice(profile, &interval, 1);
	int64_t sum = 0;

	for (uint32_t row = 0; row < part->samples.count; row++)
		sum += profile_sample_values(part, row)[WEIGHT_COLUMN];
	return sum;
}

static void check_sums(const struct profile *profile)
{
	struct interval extent = timeline_extent(profile);
	int64_t middle = (extent.start_ms + extent.end_ms) / 2;
	int64_t untimed = timeline_untimed_weight(profile, WEIGHT_COLUMN);
	int64_t before = weight_in(profile, (struct interval){ INT64_MIN, middle });
	int64_t after = weight_in(profile, (struct interval){ middle, INT64_MAX });

	if (untimed < 0 || untimed + before + after != ROWS * 1000000000LL)
		abort();
}

static void search(const struct profile *profile)
{
	struct selection_options options = { .column = WEIGHT_COLUMN };
	AUTO_SELECTION struct selection *selection = NULL;
	struct activity activity;

	if (selection_create(profile, &options, &selection))
		abort();
	periods_destroy(periods_find(selection, 3));
	activity_init(&activity, selection, 50, 2, false);
	activity_deinit(&activity);
	profile_destroy(time_slice_at(profile, timeline_extent(profile).start_ms));
}

static void check_written(const struct profile *profile)
{
	AUTO_PROFILE struct profile *again = NULL;
	size_t size;
	AUTO_FREE void *encoded = pprof_encode(profile, &size);

	if (profile_load_memory(encoded, size, "written", &again) ||
	    arrlen(again->timeline.events) != arrlen(profile->timeline.events) ||
	    timeline_untimed_weight(again, WEIGHT_COLUMN) !=
		    timeline_untimed_weight(profile, WEIGHT_COLUMN))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	struct pprof_tables tables = {};

	add_rows(profile, &tables);
	if (!pprof_times_decode(profile, data, size, tables) && timeline_exists(profile)) {
		check_sums(profile);
		search(profile);
		check_written(profile);
	}
	arrfree(tables.strings);
	arrfree(tables.rows);
	arrfree(tables.values);
	return 0;
}
