/*
 * The addresses and mappings of a pprof file. The model has offsets in files, and pprof finds code
 * by address, so each file is written as if it were loaded where it was linked.
 */
#pragma once

#include "base/load_segment.h"
#include "profile/profile.h"

struct pprof_places {
	/* By mapping, its code layout or NULL. */
	struct load_segment **layouts;
	size_t count;
};

/* The part of a file that is one mapping in pprof. It has no padding. */
struct pprof_region {
	uint64_t mapping;
	uint64_t start, limit, offset;
};

void pprof_places_init(struct pprof_places *places, const struct profile *profile);
void pprof_places_deinit(struct pprof_places *places);

/* Where the layout is unknown it covers all addresses, which then equal offsets. */
struct pprof_region pprof_region_of(const struct pprof_places *places, const struct frame *frame);

static inline uint64_t pprof_region_address(struct pprof_region region, uint64_t offset)
{
	return offset - region.offset + region.start;
}
