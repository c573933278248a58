/* Reads the DWARF expressions of call frame information that every architecture has. */
#pragma once

#include "arch/host.h"

/* Where a frame keeps a register of its caller. */
struct cfi_place {
	enum {
		CFI_UNDEFINED,
		CFI_UNCHANGED,
		CFI_AT_CFA,
		CFI_AT_REGISTER,
		CFI_IN_REGISTER,
		CFI_ELSEWHERE
	} kind;
	uint8_t base;
	int64_t offset;
};

struct cfi_place cfi_place_of(Dwarf_Frame *frame, int number);
/* Whether @op is a register that rules can name, plus a constant of 32 bits. */
bool cfi_register_offset(const Dwarf_Op *op, uint8_t *base, int64_t *offset);
