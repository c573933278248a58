/* Ranges of addresses, each without its end. */
#pragma once

#include <stdint.h>

struct address_range {
	uint64_t start;
	uint64_t end;
};

/* Sorts an stb_ds array, and drops each range that is empty or overlaps an earlier one. */
void address_ranges_sort(struct address_range *ranges);
/* The range of a sorted array that holds @address, or NULL. */
const struct address_range *address_ranges_find(const struct address_range *ranges,
						uint64_t address);
/* Of all ranges of an stb_ds array together. */
uint64_t address_ranges_size(const struct address_range *ranges);
