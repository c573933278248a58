/* Unwind tables in BPF maps. These calls may come from a thread other than the sampler's. */
#pragma once

#include <sys/param.h>
#include <unistd.h>

#include "capture/sampler.h"
#include "unwind/packed_table.h"

struct kernel_table {
	/* Points into the map's memory, so that user space keeps no second copy. */
	struct packed_table view;
	/* The map, until it is installed; then -1. */
	int fd;
};

/* What the kernel takes for a map that can be mapped: whole pages, and one more for its head. */
static inline size_t kernel_table_size_for(size_t cell_count)
{
	size_t page = getpagesize();

	return cell_count ? page + roundup(cell_count * sizeof(__u64), page) : 0;
}

static inline size_t kernel_table_size(const struct kernel_table *table)
{
	return kernel_table_size_for(table->view.cell_count);
}

/* The cells are zeroed. */
int kernel_table_init(struct kernel_table *table, size_t cell_count);
void kernel_table_deinit(struct kernel_table *table);

/*
 * Each of these blocks for an RCU grace period: for every table before Linux 6.8, since then once.
 */
void sampler_install_tables(struct sampler *sampler, uint32_t *sources, int *fds, uint32_t count);
void sampler_remove_tables(struct sampler *sampler, uint32_t *sources, uint32_t count);
