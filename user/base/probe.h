/* Places in a program at which the kernel is to trap. */
#pragma once

#include <stdint.h>

/* Each takes the kernel some tens of milliseconds to remove. */
#define MOST_PROBE_SITES 128

enum probe_kind {
	PROBE_NONE,
	PROBE_FUNCTION,
	PROBE_USDT,
	PROBE_KERNEL,
};

/* Offsets in the file. */
struct probe_site {
	uint64_t offset;
	/* The counter that tells a program that its USDT probe is in use, or 0. */
	uint64_t semaphore;
};

enum probe_verdict {
	PROBE_FOUND,
	PROBE_NOT_ELF,
	PROBE_MISSING,
	/* Missing, from a file with neither a symbol table nor a debug file. */
	PROBE_STRIPPED,
	/* Missing, with no DWARF to tell why. */
	PROBE_MISSING_OR_INLINED,
	PROBE_IMPORTED,
	PROBE_INLINED,
	PROBE_INDIRECT,
	PROBE_TOO_MANY_SITES,
};

struct probe_finding {
	uint32_t verdict;
	/* Copies of the function in other functions, which no site covers. */
	uint32_t inlined_copies;
	uint64_t site_count;
	struct probe_site sites[MOST_PROBE_SITES];
	/* Names that the user may have meant, with commas. */
	char similar[512];
};
