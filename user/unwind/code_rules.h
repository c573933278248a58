/* Rules for code that nothing describes, from its instructions. What is not proved gets none. */
#pragma once

#include "unwind/builder.h"

void code_rules_add(struct unwind_builder *builder, Elf *elf);
