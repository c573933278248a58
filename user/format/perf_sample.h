/* Turns the parsed lines of one `perf script` sample into a sample of the model. */
#pragma once

#include "format/perf_line.h"
#include "profile/profile.h"

/* Time stamps beyond this would overflow as nanoseconds. */
#define MAX_SECONDS 9e9

/* Set @profile, whose first column must count samples, and leave the rest zero. */
struct perf_sample {
	struct profile *profile;
	/* Leaf first, as perf prints them. */
	struct frame *frames;
	frame_id *stack;
	label_set_id labels;
	size_t column;
	int64_t weight;
	/* On perf's clock. Negative where the sample has no time. */
	int64_t time_ms;
};

void perf_sample_deinit(struct perf_sample *sample);

/* Starts a sample. False where its event is one too many for the profile. */
bool perf_sample_begin(struct perf_sample *sample, const struct perf_header *header);
void perf_sample_add_frame(struct perf_sample *sample, const struct perf_place *place);

/* Applies to the frame last added. */
void perf_sample_set_source(struct perf_sample *sample, const struct perf_source_line *source);

/* Goes into the profile at once, as a sample of its own with this one's labels. */
void perf_sample_add_branch(struct perf_sample *sample, const struct perf_branch *branch);

/* Adds the sample to the profile. False where a sum overflows. */
bool perf_sample_commit(struct perf_sample *sample);

static inline int64_t perf_time_ms(double seconds)
{
	return (int64_t)(seconds * 1e6 + 0.5) / 1000;
}
