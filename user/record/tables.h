/* The unwind tables of sampled files: built when first needed, bounded in total, and evicted. */
#pragma once

#include "record/table_builders.h"

struct tables;

/* Each table that was ordered comes to @receive, on another thread, and is for tables_add(). */
struct tables *tables_create(struct sampler *sampler, struct sources *sources,
			     const struct record_options *options, table_receiver *receive,
			     void *context);
/* Tables may still come to the receiver during this. */
void tables_destroy(struct tables *tables);

/* NULL where @source has none yet. It is valid until the next change. */
const struct packed_table *tables_find(struct tables *tables, uint32_t source);

/* For a source that has none. Each order for it makes its turn come sooner. */
void tables_order(struct tables *tables, uint32_t source);
/* Takes over the kernel's table in @built. The source has a table afterwards, if an empty one. */
void tables_add(struct tables *tables, struct built_table *built);

/* Gives the true cause to the walks that broke off after a file whose table could not be built. */
void tables_correct_endings(struct tables *tables, struct drain *drain);

/* How long the oldest table has waited for tables_publish(); 0 if none waits. */
uint64_t tables_unpublished_ns(const struct tables *tables);

/*
 * Shows the BPF program the tables built and dropped since the last call. Blocks for milliseconds.
 */
void tables_publish(struct tables *tables);

void tables_drop(struct tables *tables, uint32_t source);

/* The number of files refused a table since the last call. */
uint64_t tables_take_refusals(struct tables *tables);
