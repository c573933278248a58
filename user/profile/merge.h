/* Moving samples from one profile to another. */
#pragma once

#include "profile/profile.h"

/*
 * Adds @from to @into. The order of merges changes only ids and the order of columns. Counts among
 * the facts add up; other facts and the period stay where both profiles agree. The start is the
 * earlier one and the durations add up. Times stay on their clock.
 * Bytes that are held are each process's latest.
 * An @into without sample types is taken as a fresh profile.
 *
 * Words no failure. Returns -EINVAL, with @into unchanged, where the sample types differ, and
 * -EOVERFLOW, with @into half merged, where a sum does not fit.
 */
int profile_merge(struct profile *into, const struct profile *from);

/* A bit for each of the merged profiles that had @frame. After 64, bits are used again. */
uint64_t profile_frame_inputs(const struct profile *profile, frame_id frame);

/* Gives a fresh @into all of @from but its samples: the same columns, facts, period and start. */
void profile_copy_header(struct profile *into, const struct profile *from);

/*
 * Translates ids of @from into ids of @into, adding what they stand for. Set those two and leave
 * the rest zero. @from must not grow while it is in use.
 */
struct profile_copier {
	struct profile *into;
	const struct profile *from;
	string_id *strings;
	mapping_id *mappings;
	frame_id *frames;
	label_set_id *label_sets;
	frame_id *scratch;
	uint32_t *rows;
};

void profile_copier_deinit(struct profile_copier *copier);
frame_id profile_copy_frame(struct profile_copier *copier, frame_id frame);
stack_id profile_copy_stack(struct profile_copier *copier, stack_id stack);
label_set_id profile_copy_label_set(struct profile_copier *copier, label_set_id labels);

/* Copies the stack and labels of @sample, and returns what profile_add_sample() does for them. */
int64_t *profile_copy_sample(struct profile_copier *copier, uint32_t sample);
/* The same with another @stack, which is one of @copier->into. */
int64_t *profile_copy_sample_as(struct profile_copier *copier, uint32_t sample, stack_id stack);

/* Comes last: copies the processes, and the times of the samples that those two have copied. */
void profile_copy_times(struct profile_copier *copier);
