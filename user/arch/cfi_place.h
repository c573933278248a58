/* A frame as call frame information describes it, and the DWARF expressions in that. */
#pragma once

#include "arch/host.h"

/* The longest that a rule can stand for. */
#define CFI_MOST_OPS 12

enum cfi_place_kind {
	CFI_UNCHANGED,
	CFI_UNDEFINED,
	CFI_AT_CFA,
	CFI_AT_REGISTER,
	CFI_IN_REGISTER,
	CFI_ELSEWHERE
};

/* Where a frame keeps a register of its caller. */
struct cfi_place {
	uint8_t kind;
	uint8_t base;
	int32_t offset;
};

struct cfi_frame {
	/* The CFA is a register plus an offset, or else what the expression gives. */
	bool has_cfa_register;
	uint64_t cfa_register;
	uint64_t cfa_offset;
	struct cursor cfa_expression;
	/* The last is for a return address whose column is no register's. */
	struct cfi_place places[UNWIND_REGISTERS + 1];
};

static inline struct cfi_place cfi_return_address(const struct cfi_row *row)
{
	return row->frame->places[row->return_column];
}

/* Returns how many operations give the CFA, or 0 where no rule could stand for them. */
size_t cfi_cfa_ops(const struct cfi_frame *frame, Dwarf_Op ops[static CFI_MOST_OPS]);

struct cfi_place cfi_place_at_cfa(uint64_t offset);
struct cfi_place cfi_place_of_expression(struct cursor expression);

/* Whether @op is a register that rules can name, plus a constant of 32 bits. */
bool cfi_register_offset(const Dwarf_Op *op, uint8_t *base, int64_t *offset);
