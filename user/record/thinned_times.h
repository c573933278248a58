/* Gives the events that the budget only counted the stacks that were walked at about that time. */
#pragma once

#include "capture/sampler.h"

/*
 * @places is an stb_ds array of places in @drain's times: all those of some counts with the same
 * chance of a walk, of which at least one was walked. Each thinned event keeps its time and weight,
 * and moves to one of the walked counts.
 */
void thinned_times_spread(struct drain *drain, uint32_t *places);
