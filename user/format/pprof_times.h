/* A profile's times and processes as bytes within a pprof file. docs/format.md specifies them. */
#pragma once

#include "profile/profile.h"

/* Each part is a run of varints. Like values stand together, so that gzip finds them. */
enum times_part {
	TIMES_HEADER,
	TIMES_TRACKS,
	TIMES_SERIES,
	TIMES_REFERENCES,
	TIMES_GAPS,
	TIMES_LENGTHS,
	TIMES_COUNTS,
	TIMES_SCALES,
	TIMES_PROCESSES,
	TIMES_PARTS,
};

/* An event's scale counts these, so its weight is kept to within 5%. */
#define SCALE_STEPS_PER_DOUBLING 8
#define MAX_SCALE (80 * SCALE_STEPS_PER_DOUBLING)

/*
 * An stb_ds array, or NULL where there is nothing to say. Rows must be written in their order.
 * @string_index gives the file's index of a string.
 */
uint8_t *pprof_times_encode(const struct profile *profile,
			    uint32_t (*string_index)(void *context, string_id id), void *context);

/* What was read of the file's tables, in stb_ds arrays and in the file's order. */
struct pprof_tables {
	string_id *strings;
	/* Each sample's row in the profile, and its own values. Decoding uses the values up. */
	uint32_t *rows;
	int64_t *values;
};

/* Returns NULL, or why @profile is left without times and processes. */
const char *pprof_times_decode(struct profile *profile, const uint8_t *bytes, size_t size,
			       struct pprof_tables tables);
