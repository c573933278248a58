/* Naming a finished recording again, by build id, where the debug files are. */
#pragma once

#include "profile/profile.h"
#include "worker/worker.h"

/* In distinct addresses of files that have a build id. */
struct late_names_tally {
	size_t addresses;
	size_t named_before, named;
	size_t with_lines_before, with_lines;
};

/*
 * A copy of @profile with what the files at hand tell of its addresses. It never tells less than
 * @profile did. Warns of each file whose unnamed code stays so.
 */
struct profile *late_names_add(const struct profile *profile, const struct worker_options *options,
			       struct late_names_tally *tally);
