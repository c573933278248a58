/*
 * The thread that looks for runtimes in the files that the BPF program announces, and has their
 * steps loaded. It has a worker of its own, since a short script can be over before an unwind table
 * is built.
 */
#pragma once

#include "capture/sampler.h"
#include "process/sources.h"

struct runtime_finder;

struct runtime_finder *runtime_finder_create(struct sampler *sampler);
void runtime_finder_destroy(struct runtime_finder *runtime_finder);

/* Whether it has yet to look at something that it was given. */
bool runtime_finder_is_busy(const struct runtime_finder *runtime_finder);

/* Neither waits, nor keeps @source. The first returns whether it is worth a look. */
bool runtime_finder_add_source(struct runtime_finder *runtime_finder, const struct source *source);
void runtime_finder_retire_source(struct runtime_finder *runtime_finder,
				  const struct source *source);

/* Whether a stack was walked before a runtime in its process was ready. For any thread. */
bool runtime_finder_came_late(struct runtime_finder *runtime_finder, const struct count_key *key,
			      const __u64 *frames, size_t depth);
