/* The part of a profile that lies in some intervals of time. */
#pragma once

#include "profile/profile.h"

/*
 * A new profile with the weight that lies in @count @intervals, which are sorted and do not
 * overlap. Weight without a time is left out, and the counts among the facts shrink in proportion.
 * Its start and duration are those of the intervals, and its strings, mappings, frames and label
 * sets have the ids that they have in @profile.
 */
struct profile *time_slice(const struct profile *profile, const struct interval *intervals,
			   size_t count);

/*
 * The same with what each thread was doing at one moment: the wait that it was in, or else its
 * nearest sample within one period. Each counts as one sample, and times weigh the same for all.
 */
struct profile *time_slice_at(const struct profile *profile, int64_t time_ms);
