/* Rules from the stack sizes in a Go program's own table. */
#pragma once

#include "unwind/builder.h"

/* Returns whether @elf is a Go program. */
bool go_rules_add(struct unwind_builder *builder, Elf *elf);
