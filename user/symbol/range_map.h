/* Maps addresses to numbers, from ranges that may overlap. Where they do, the greatest wins. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RANGE_MAP_NONE UINT32_MAX

struct valued_range {
	uint64_t start;
	uint64_t end;
	uint32_t value;
};

/* Zeroed, it is empty. */
struct range_map {
	/* Each value holds from its start to the next. */
	uint64_t *starts;
	uint32_t *values;
	size_t count;
};

/* Reorders @ranges, and does not need them afterwards. */
void range_map_init(struct range_map *map, struct valued_range *ranges, size_t count);
void range_map_deinit(struct range_map *map);

uint32_t range_map_find(const struct range_map *map, uint64_t address);
