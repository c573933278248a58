#include "base/address_range.h"

#include "base/containers.h"

static int compare_starts(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end < b->end) - (a->end > b->end);
}

void address_ranges_sort(struct address_range *ranges)
{
	size_t kept = 0;

	if (!ranges)
		return;
	qsort(ranges, arrlenu(ranges), sizeof(*ranges), compare_starts);
	array_for_each(range, ranges)
		if (range->start < range->end && (!kept || range->start >= ranges[kept - 1].end))
			ranges[kept++] = *range;
	stbds_header(ranges)->length = kept;
}

static int compare_address(const void *key, const void *element)
{
	const struct address_range *range = element;
	const uint64_t *address = key;

	return (*address >= range->end) - (*address < range->start);
}

const struct address_range *address_ranges_find(const struct address_range *ranges,
						uint64_t address)
{
	if (!ranges)
		return NULL;
	return bsearch(&address, ranges, arrlenu(ranges), sizeof(*ranges), compare_address);
}

uint64_t address_ranges_size(const struct address_range *ranges)
{
	uint64_t size = 0;

	array_for_each(range, ranges)
		size += range->end - range->start;
	return size;
}
