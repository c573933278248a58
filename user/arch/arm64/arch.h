/* arm64, as any machine reads its files. The folder host/ is built only for arm64 itself. */
#pragma once

#include "arch/arch.h"

extern const struct arch arch_arm64;

struct decoded_instruction *arm64_disassemble(struct cursor code, size_t length, uint64_t address);
