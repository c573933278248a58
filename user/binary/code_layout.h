/* Where a file's code is loaded: the way from an offset in the file to a link-time address. */
#pragma once

#include "binary/load_image.h"

/*
 * A layout is an stb_ds array of the executable segments. A separate debug file has none, since its
 * program headers do not tell the offsets that the code has in the program.
 */
struct load_segment *code_layout_read(Elf *elf);

/* "OFFSET:ADDRESS:SIZE" for each segment, in hexadecimal, joined by commas. The caller frees it. */
char *code_layout_format(const struct load_segment *layout);
/* NULL for any other text. */
struct load_segment *code_layout_parse(const char *text);

bool code_layout_address(const struct load_segment *layout, uint64_t offset, uint64_t *address);
