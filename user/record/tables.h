/* The unwind tables of sampled files: built when first needed, bounded in total, and evicted. */
#pragma once

#include "process/sources.h"
#include "record/options.h"

struct tables;

struct tables *tables_create(struct sampler *sampler, struct sources *sources,
			     const struct record_options *options);
void tables_destroy(struct tables *tables);

/* A rule_finder. It builds the file's table if there is none. */
struct unwind_rule tables_find_rule(void *context, __u32 source, __u32 offset);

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
