/*
 * Rules for two kinds of code that are not functions: PLTs, and the returns from signal handlers.
 */
#pragma once

#include "unwind/builder.h"

/* Only where there is no rule yet. */
void stub_rules_add(struct unwind_builder *builder, Elf *elf);
