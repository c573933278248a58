/* From charged samples to the few places that are worth showing. */
#pragma once

#include "graph/summary_stack.h"

/* Fills in @section's places. @charges, an stb_ds array, weigh its tally, and are changed. */
void summary_places_find(const struct stack_reader *reader, struct charge *charges,
			 struct summary_section *section);
void summary_places_free(struct summary_place *places);
