/* Where a file's code is loaded: the way from an offset in the file to a link-time address. */
#pragma once

#include <stdbool.h>

#include "base/address_range.h"

/* Linkers make one or two. */
#define MOST_CODE_SEGMENTS 64

struct load_segment {
	/* Only what the file holds of it, so never its .bss. */
	struct address_range range;
	uint64_t offset;
	uint32_t flags;
};

/* A code layout is an stb_ds array of a file's executable segments. */

/* "OFFSET:ADDRESS:SIZE" for each segment, in hexadecimal, joined by commas. The caller frees it. */
char *code_layout_format(const struct load_segment *layout);
/* NULL for any other text. */
struct load_segment *code_layout_parse(const char *text);

/* The one that holds @offset, or NULL. */
const struct load_segment *code_layout_segment(const struct load_segment *layout, uint64_t offset);
bool code_layout_address(const struct load_segment *layout, uint64_t offset, uint64_t *address);
