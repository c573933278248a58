#include "symbol/range_map.h"

#include <stdbool.h>

#include "base/memory.h"

/* The ranges that have begun, as a heap with the greatest value on top. */
struct open_ranges {
	const struct valued_range **items;
	size_t count;
};

static void push(struct open_ranges *heap, const struct valued_range *range)
{
	size_t i = heap->count++;

	for (; i && heap->items[(i - 1) / 2]->value < range->value; i = (i - 1) / 2)
		heap->items[i] = heap->items[(i - 1) / 2];
	heap->items[i] = range;
}

static void pop(struct open_ranges *heap)
{
	const struct valued_range *last = heap->items[--heap->count];
	size_t i = 0;

	for (size_t child; (child = 2 * i + 1) < heap->count; i = child) {
		if (child + 1 < heap->count &&
		    heap->items[child + 1]->value > heap->items[child]->value)
			child++;
		if (heap->items[child]->value <= last->value)
			break;
		heap->items[i] = heap->items[child];
	}
	heap->items[i] = last;
}

static int compare_starts(const void *left, const void *right)
{
	const struct valued_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool is_sorted(const struct valued_range *ranges, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (ranges[i].start < ranges[i - 1].start)
			return false;
	}
	return true;
}

void range_map_init(struct range_map *map, struct valued_range *ranges, size_t count)
{
	*map = (struct range_map){};
	if (!count)
		return;
	if (!is_sorted(ranges, count))
		qsort(ranges, count, sizeof(*ranges), compare_starts);

	struct open_ranges open = { xcalloc(count, sizeof(void *)) };
	uint32_t last_value = RANGE_MAP_NONE;
	uint64_t here = ranges[0].start;
	size_t next = 0;

	map->starts = xmalloc(2 * count * sizeof(*map->starts));
	map->values = xmalloc(2 * count * sizeof(*map->values));
	do {
		while (open.count && open.items[0]->end <= here)
			pop(&open);
		for (; next < count && ranges[next].start == here; next++) {
			if (ranges[next].end > here)
				push(&open, &ranges[next]);
		}

		uint32_t value = open.count ? open.items[0]->value : RANGE_MAP_NONE;

		if (value != last_value) {
			map->starts[map->count] = here;
			map->values[map->count++] = last_value = value;
		}
		here = MIN(open.count ? open.items[0]->end : UINT64_MAX,
			   next < count ? ranges[next].start : UINT64_MAX);
	} while (open.count || next < count);
	free(open.items);
	map->starts = xrealloc(map->starts, map->count * sizeof(*map->starts));
	map->values = xrealloc(map->values, map->count * sizeof(*map->values));
}

void range_map_deinit(struct range_map *map)
{
	free(map->starts);
	free(map->values);
	*map = (struct range_map){};
}

uint32_t range_map_find(const struct range_map *map, uint64_t address)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->starts[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? map->values[low - 1] : RANGE_MAP_NONE;
}
