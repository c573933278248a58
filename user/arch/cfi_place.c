#include "arch/cfi_place.h"

#include <dwarf.h>

bool cfi_register_offset(const Dwarf_Op *op, uint8_t *base, int64_t *offset)
{
	bool is_wide = op->atom == DW_OP_bregx;
	uint64_t number = is_wide ? op->number : (uint64_t)op->atom - DW_OP_breg0;

	*base = number;
	*offset = (int64_t)(is_wide ? op->number2 : op->number);
	return number < UNWIND_REGISTERS && *offset == (int32_t)*offset;
}

/* Knows only the operations that some rule stands for. */
static bool read_op(struct cursor *expression, Dwarf_Op *op)
{
	*op = (Dwarf_Op){ .atom = cursor_read(expression, 1) };
	switch (op->atom) {
	case DW_OP_bregx:
		op->number = cursor_read_uleb128(expression);
		op->number2 = cursor_read_sleb128(expression);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		op->number = cursor_read_sleb128(expression);
		break;
	case DW_OP_plus_uconst:
		op->number = cursor_read_uleb128(expression);
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
	case DW_OP_deref:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_shl:
	case DW_OP_mul:
	case DW_OP_plus:
		break;
	default:
		return false;
	}
	return !expression->failed;
}

size_t cfi_cfa_ops(const struct cfi_frame *frame, Dwarf_Op ops[static CFI_MOST_OPS])
{
	struct cursor expression = frame->cfa_expression;
	size_t count = 0;

	if (frame->has_cfa_register) {
		*ops = (Dwarf_Op){ DW_OP_bregx, frame->cfa_register, frame->cfa_offset };
		return 1;
	}
	while (expression.left) {
		if (count == CFI_MOST_OPS || !read_op(&expression, &ops[count++]))
			return 0;
	}
	return count;
}

/* In a rule, an offset of 0 says that the register was not saved. */
struct cfi_place cfi_place_at_cfa(uint64_t offset)
{
	if (!offset || (int64_t)offset != (int32_t)offset)
		return (struct cfi_place){ CFI_ELSEWHERE };
	return (struct cfi_place){ CFI_AT_CFA, .offset = (int32_t)offset };
}

/* It begins with the CFA on its stack. */
struct cfi_place cfi_place_of_expression(struct cursor expression)
{
	int64_t offset;
	uint8_t base;
	Dwarf_Op op;

	if (!read_op(&expression, &op) || expression.left)
		return (struct cfi_place){ CFI_ELSEWHERE };
	if (op.atom == DW_OP_plus_uconst)
		return cfi_place_at_cfa(op.number);
	if (!cfi_register_offset(&op, &base, &offset))
		return (struct cfi_place){ CFI_ELSEWHERE };
	return (struct cfi_place){ CFI_AT_REGISTER, base, (int32_t)offset };
}
