/*
 * The threads that have unwind tables built, each by a worker of its own. The table with the most
 * orders is begun first. One builder does it all unless much is on order.
 */
#pragma once

#include "capture/kernel_table.h"
#include "process/sources.h"
#include "record/options.h"

struct table_builders;

struct built_table {
	uint32_t source;
	/* It has no memory where either error is set. */
	struct kernel_table table;
	/* Why the file gave no rows, and why the kernel has no room for them. */
	int read_error, map_error;
	uint64_t ordered_ns;
	uint64_t spent_ns;
};

/* Called on a builder's thread. It takes over @table, which is from malloc(). */
typedef void table_receiver(void *context, struct built_table *table);

/* Each table holds a descriptor, so no more than @most_held are begun and not released. */
struct table_builders *table_builders_create(struct sources *sources,
					     const struct record_options *options, size_t most_held,
					     table_receiver *receive, void *context);
/* Finishes the tables that were begun, and no others. */
void table_builders_destroy(struct table_builders *all);

/* The source must not be released before its table has come. */
void table_builders_order(struct table_builders *all, uint32_t id);
/* Orders for @source count as one until this. */
void table_builders_close_order(struct table_builders *all, uint32_t source);
void table_builders_release(struct table_builders *all, size_t count);
