/* The thread that orders unwind tables, and finishes the walks that had to wait for them. */
#pragma once

#include "record/symbolizer.h"

struct unwind_thread;

struct unwind_thread *unwind_thread_create(struct sampler *sampler, struct sources *sources,
					   struct symbolizer *symbolizer,
					   const struct record_options *options);
/* Works off what it was given first. */
void unwind_thread_destroy(struct unwind_thread *unwind_thread);

/* Each takes over its argument. A batch comes after all the copies that it uses. */
void unwind_thread_add_copy(struct unwind_thread *unwind_thread, struct stack_copy *copy);
void unwind_thread_add_batch(struct unwind_thread *unwind_thread, struct batch *batch);

/* Has a file's table built and installed before any walk needs it. */
void unwind_thread_order_table(struct unwind_thread *unwind_thread, uint32_t source);
bool unwind_thread_has_orders(const struct unwind_thread *unwind_thread);

/* The summed cost of all copies so far, less the memory of those that wait. */
uint64_t unwind_thread_progress(const struct unwind_thread *unwind_thread);
