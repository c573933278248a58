/* Rules for the code that has none yet, from its instructions: stubs, then functions. */
#pragma once

#include "unwind/builder.h"

void code_rules_add(struct unwind_builder *builder, Elf *elf);
