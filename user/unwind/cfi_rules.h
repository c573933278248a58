/* Rules from DWARF call frame information. */
#pragma once

#include "unwind/builder.h"

/* From .eh_frame, and from .debug_frame for the functions that only it describes. */
void cfi_rules_add(struct unwind_builder *builder, Elf *elf);
