/* Lists the threads that already wait when a recording starts. */
#pragma once

#include "capture/sampler.h"

/*
 * Runs the task iterator over all threads in scope. @between is called after every few, to take
 * what they sent through the ring.
 */
void first_waits_list(struct sampler *sampler, void (*between)(void *context), void *context);
