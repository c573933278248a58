/* The code layout of an ELF file: see base/load_segment.h. */
#pragma once

#include "binary/load_image.h"

/*
 * A separate debug file has none, since its program headers do not tell the offsets that the code
 * has in the program.
 */
struct load_segment *code_layout_read(Elf *elf);
