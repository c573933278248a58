/* Where functions start and end, as call frame information has it. It survives stripping. */
#pragma once

#include "binary/load_image.h"

/*
 * Both return an stb_ds array of link-time addresses, sorted for address_ranges_find(), or NULL
 * where the file has none. The caller frees it with arrfree().
 */
struct address_range *eh_frame_functions(Elf *elf);
/* A compressed section must have been inflated, as dwarf_begin_elf() does. */
struct address_range *debug_frame_functions(Elf *elf);
