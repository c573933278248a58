/* The times in a batch, by the count that they belong to. */
#pragma once

#include "profile/profile.h"
#include "record/batch.h"

struct count_times {
	const struct batch *batch;
	/* Lists of places in the drain's times, counted from 1: by count, and by time. */
	uint32_t *first, *next;
};

/* The batch's counts and times must not change while it is in use. */
struct count_times count_times_index(const struct batch *batch);
void count_times_deinit(struct count_times *times);

/* Adds the times of @count, which is one of the batch's, to a @row of @profile. */
void count_times_add(const struct count_times *times, const struct count *count,
		     struct profile *profile, uint32_t row);
