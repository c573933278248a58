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

struct cfi_place cfi_place_of(Dwarf_Frame *frame, int number)
{
	struct cfi_place place = { .kind = CFI_ELSEWHERE };
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, storage, &ops, &count))
		return place;
	if (!count)
		return (struct cfi_place){ .kind = ops ? CFI_UNDEFINED : CFI_UNCHANGED };
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < UNWIND_REGISTERS)
		return (struct cfi_place){ .kind = CFI_IN_REGISTER, .base = ops[0].number };
	/* libdw puts the CFA in front of every expression, whether that uses it or not. */
	if (ops[0].atom == DW_OP_call_frame_cfa) {
		if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
			return (struct cfi_place){ .kind = CFI_AT_CFA,
						   .offset = (int64_t)ops[1].number };
		ops++;
		count--;
	}
	if (count == 1 && cfi_register_offset(ops, &place.base, &place.offset))
		place.kind = CFI_AT_REGISTER;
	return place;
}
