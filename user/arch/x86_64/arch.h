/* x86-64, as any machine reads its files. The folder host/ is built only on x86-64 itself. */
#pragma once

#include "arch/arch.h"

extern const struct arch arch_x86_64;

/* In Intel's syntax. */
struct decoded_instruction *x86_disassemble(struct cursor code, size_t length, uint64_t address);
