/* The part of a profile that lies in some intervals of time. */
#pragma once

#include "profile/profile.h"

/*
 * A new profile with the weight that lies in @count @intervals, which are sorted and do not
 * overlap. Weight without a time is left out. Its start and duration are those of the intervals,
 * and its strings, mappings, frames and label sets have the ids that they have in @profile.
 */
struct profile *time_slice(const struct profile *profile, const struct interval *intervals,
			   size_t count);
