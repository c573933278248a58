/* Undoes the budget's thinning. */
#pragma once

#include "capture/sampler.h"

/*
 * Spreads the events that were only counted over the stacks that were walked in the same thread and
 * state, with the same chance. Totals stay exact, and what has no such stack stays as it is. A
 * key's thinning then says for how many samples each of its walks stands, at most. Events that have
 * times keep them, and go to stacks that were walked close by.
 *
 * Returns the walks behind each of @drain's counts, for the caller to free.
 */
uint64_t *thinning_spread(struct drain *drain);
