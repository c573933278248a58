/*
 * The thread that looks for interpreters in the files that the BPF program announces. It has a
 * worker of its own, since a short script can be over before an unwind table is built.
 */
#pragma once

#include "capture/sampler.h"
#include "process/sources.h"

struct scout;

struct scout *scout_create(struct sampler *sampler);
void scout_destroy(struct scout *scout);

/* Until it has looked at all that it was given, or for @limit_ns. */
void scout_wait(struct scout *scout, uint64_t limit_ns);

/* Neither waits, nor keeps @source. The first returns whether it is worth a look. */
bool scout_add_source(struct scout *scout, const struct source *source);
void scout_retire_source(struct scout *scout, const struct source *source);
