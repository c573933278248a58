/*
 * Stacks that a batch's counts use and its own chunks lack: those finished from copies, and those
 * of waits that began before an earlier drain. A zeroed struct knows none.
 */
#pragma once

#include "record/batch.h"

struct stack_memory {
	struct finished_walk *by_copy;
	struct stack_set stacks;
};

struct known_stacks {
	/* From the batches since the last sweep, and from those between it and the one before. */
	struct stack_memory recent;
	struct stack_memory earlier;
};

void stack_memory_deinit(struct stack_memory *memory);
void stack_memory_add_copy(struct stack_memory *memory, const struct stack_copy *copy,
			   enum walk_ending ending);

void known_stacks_deinit(struct known_stacks *known);

/*
 * Gives @batch every stack that it uses. @copied has the copies of its generation. With @remember,
 * later batches may use its stacks too.
 */
void known_stacks_complete(struct known_stacks *known, struct stack_memory *copied,
			   struct batch *batch, bool remember);
