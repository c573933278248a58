#include "graph/line_alignment.h"

#include "base/memory.h"

/*
 * Goes on from @partners[0], each time keeping as close as it can to the last shift. Returns by how
 * much the shifts differ.
 */
static uint64_t choose_partners(const uint32_t *few, size_t few_count, const uint32_t *many,
				size_t many_count, size_t *partners)
{
	int64_t shift = (int64_t)many[partners[0]] - few[0];
	/* The first shift itself only settles ties. */
	uint64_t cost = MIN(llabs(shift), UINT16_MAX);

	for (size_t i = 1; i < few_count; i++) {
		int64_t expected = few[i] + shift;
		size_t best = partners[i - 1] + 1;

		while (best + few_count - i < many_count &&
		       llabs(many[best + 1] - expected) < llabs(many[best] - expected))
			best++;
		partners[i] = best;
		shift += many[best] - expected;
		cost += llabs(many[best] - expected) * (UINT16_MAX + 1);
	}
	return cost;
}

void align_lines(const uint32_t *few, size_t few_count, const uint32_t *many, size_t many_count,
		 size_t *partners)
{
	uint64_t least = UINT64_MAX;
	size_t best = 0;

	for (partners[0] = 0; partners[0] + few_count <= many_count; partners[0]++) {
		uint64_t cost = choose_partners(few, few_count, many, many_count, partners);

		best = cost < least ? partners[0] : best;
		least = MIN(least, cost);
	}
	partners[0] = best;
	choose_partners(few, few_count, many, many_count, partners);
}
