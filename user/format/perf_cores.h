/* On a CPU with several kinds of core, perf records one event as one for each kind. */
#pragma once

#include "profile/profile.h"

/*
 * Adds the type `cycles` beside `cpu_core/cycles/` and `cpu_atom/cycles/`, and so for each event
 * that several kinds have. It becomes the default in place of either. False where a sum overflows.
 */
bool perf_cores_add_sums(struct profile *profile);
