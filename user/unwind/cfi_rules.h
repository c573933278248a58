/* Rules from DWARF call frame information. */
#pragma once

#include "unwind/builder.h"

void cfi_rules_add_eh_frame(struct unwind_builder *builder, Elf *elf);
/* Only for the functions that have no rule yet. */
void cfi_rules_add_debug_frame(struct unwind_builder *builder, Elf *elf);
