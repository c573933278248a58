/* The thread that builds unwind tables, and finishes the walks that had to wait for them. */
#pragma once

#include "record/namer.h"

struct finisher;

struct finisher *finisher_create(struct sampler *sampler, struct sources *sources,
				 struct namer *namer, const struct record_options *options);
/* Works off what it was given first. */
void finisher_destroy(struct finisher *finisher);

/* Each takes over its argument. A batch comes after all the copies that it uses. */
void finisher_add_copy(struct finisher *finisher, struct stack_copy *copy);
void finisher_add_batch(struct finisher *finisher, struct batch *batch);

/* The summed cost of all copies so far, less the memory of those that wait. */
uint64_t finisher_progress(const struct finisher *finisher);
