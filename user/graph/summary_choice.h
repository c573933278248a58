/* Choosing the few places of a section that are worth showing. */
#pragma once

#include "graph/summary_stack.h"
#include "graph/summary_sums.h"

#define NO_PLACE UINT32_MAX

/* The places are numbered from 0, in the order in which they were chosen. */
struct place_choice {
	/* A place's name and blocking call are the key of the sum that has its number. */
	struct sums places;
	/* The numbers of the subtrees. Hot functions come before them, and small ones after. */
	uint32_t first_subtree, end_of_subtrees;
	/* By function, its number plus one if it is a subtree. NULL where none is. */
	uint32_t *subtrees;
	/* The functions that may be large enough to be shown as parts of a subtree. */
	struct sums notable;
};

/* Takes @charges, an stb_ds array. They may be a weighted sample of the section's. */
void place_choice_init(struct place_choice *choice, const struct stack_reader *reader,
		       struct charge *charges);
void place_choice_deinit(struct place_choice *choice);

/* The number of @charge's place, or NO_PLACE. It may move @charge outwards, to a subtree. */
uint32_t place_choice_assign(const struct place_choice *choice, const struct stack_reader *reader,
			     struct charge *charge);
