/* Adding up the samples of one place, and describing it. */
#pragma once

#include "graph/summary_stack.h"

struct place_sums;

struct place_sums *place_sums_create(void);
void place_sums_add(struct place_sums *sums, const struct stack_reader *reader,
		    const struct charge *charge);
/* Destroys @sums, to which something must have been added. */
struct summary_place place_sums_finish(struct place_sums *sums, const struct stack_reader *reader);

void summary_place_deinit(struct summary_place *place);
