/* Unwind tables in BPF maps. These calls may come from a thread other than the sampler's. */
#pragma once

#include "capture/sampler.h"
#include "unwind/table.h"

struct kernel_table {
	/* Points into the map's memory, so that user space keeps no second copy. */
	struct unwind_table view;
	void *memory;
	size_t size;
	/* The map, until it is installed; then -1. */
	int fd;
};

/* What a table of @rows takes in the kernel. */
size_t kernel_table_size(const struct unwind_table *rows);

/* Makes room for as many as @rows has. The caller fills in @table->view. */
int kernel_table_init(struct kernel_table *table, const struct unwind_table *rows);
void kernel_table_deinit(struct kernel_table *table);

/*
 * Each of these blocks for an RCU grace period: for every table before Linux 6.8, since then once.
 */
void sampler_install_tables(struct sampler *sampler, uint32_t *sources, int *fds, uint32_t count);
void sampler_remove_tables(struct sampler *sampler, uint32_t *sources, uint32_t count);
