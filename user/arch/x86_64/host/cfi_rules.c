/* Rules from DWARF call frame information, with its known faults corrected. */
#include <dwarf.h>

#include "arch/cfi_place.h"
#include "arch/x86_64/host/instruction.h"
#include "arch/x86_64/host/rules.h"
#include "base/memory.h"

#define NO_RULE ((struct unwind_rule){ .kind = UNWIND_NO_RULE })
#define TRAMPOLINE_BYTES 32
#define PROLOGUE_BYTES 24
#define SHORT_FUNCTION_BYTES 96

/* Returns the flag that the rule needs. */
static uint8_t read_saved(const struct cfi_frame *frame, int number, __s16 *saved, uint8_t from_bp,
			  uint8_t lost)
{
	struct cfi_place place = frame->places[number];

	if (place.kind == CFI_UNCHANGED || place.kind == CFI_UNDEFINED ||
	    (place.kind == CFI_IN_REGISTER && place.base == number))
		return 0;
	if (place.offset != (int16_t)place.offset ||
	    !(place.kind == CFI_AT_CFA ||
	      (place.kind == CFI_AT_REGISTER && place.base == UNWIND_BP)))
		return lost;
	*saved = (int16_t)place.offset;
	return place.kind == CFI_AT_CFA ? 0 : from_bp;
}

/* rsp + 8 + (((rip & 15) >= N) << 3) */
static bool read_plt_threshold(const Dwarf_Op *ops, size_t count, __s16 *threshold)
{
	static const uint8_t before[] = { DW_OP_breg16, DW_OP_lit15, DW_OP_and };
	static const uint8_t after[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };

	if (count != sizeof(before) + 1 + sizeof(after))
		return false;
	for (size_t i = 0; i < sizeof(before); i++)
		if (ops++->atom != before[i])
			return false;
	*threshold = (int16_t)(ops++->atom - DW_OP_lit0);
	for (size_t i = 0; i < sizeof(after); i++)
		if (ops++->atom != after[i])
			return false;
	return *threshold >= 0 && *threshold < 16;
}

/* Moves @next past "+ register * 8", by which OpenSSL finds the end of an array on the stack. */
static bool read_index(const Dwarf_Op **next, const Dwarf_Op *end, __s16 *index)
{
	const Dwarf_Op *ops = *next;
	int64_t offset;
	uint8_t number;

	if (end - ops < 5 || !cfi_register_offset(ops, &number, &offset) || offset ||
	    ops[1].atom != DW_OP_lit8 || ops[2].atom != DW_OP_mul || ops[3].atom != DW_OP_plus)
		return false;
	*index = number;
	*next += 4;
	return true;
}

/* Moves @next past a load, and past the constant that may be added to it. */
static bool read_dereference(const Dwarf_Op **next, const Dwarf_Op *end, __s16 *addend)
{
	*addend = 0;
	if ((*next)++->atom != DW_OP_deref)
		return false;
	if (*next < end && (*next)->atom == DW_OP_plus_uconst && (*next)->number <= INT16_MAX)
		*addend = (int16_t)(*next)++->number;
	return true;
}

static struct unwind_rule cfa_rule(const struct cfi_frame *frame)
{
	struct unwind_rule rule = { .kind = UNWIND_OFFSET };
	int64_t offset;
	const Dwarf_Op *next;
	Dwarf_Op ops[CFI_MOST_OPS];
	size_t count = cfi_cfa_ops(frame, ops);

	if (!count || !cfi_register_offset(ops, &rule.base, &offset))
		return NO_RULE;
	rule.offset = (int32_t)offset;
	if (count == 1)
		return rule;
	rule.kind = UNWIND_PLT;
	if (read_plt_threshold(ops + 1, count - 1, &rule.addend))
		return rule;
	next = ops + 1;
	rule.kind =
		read_index(&next, ops + count, &rule.operand) ? UNWIND_INDEXED : UNWIND_INDIRECT;
	if (!read_dereference(&next, ops + count, &rule.addend))
		return NO_RULE;
	if (next == ops + count)
		return rule;
	if (rule.kind == UNWIND_INDEXED)
		return NO_RULE;
	rule.kind = UNWIND_TWICE_INDIRECT;
	rule.operand = rule.addend;
	return read_dereference(&next, ops + count, &rule.addend) && next == ops + count ? rule :
											   NO_RULE;
}

static struct unwind_rule signal_rule(struct cfi_place return_address)
{
	return (struct unwind_rule){
		.kind = UNWIND_SIGNAL,
		.base = return_address.base,
		.offset = (int32_t)(return_address.offset -
				    offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])),
		.flags = UNWIND_SWITCHES_STACK,
	};
}

static struct unwind_rule frame_rule(const struct cfi_row *row)
{
	const struct cfi_frame *frame = row->frame;
	struct cfi_place return_address = cfi_return_address(row);
	struct unwind_rule rule;

	if (return_address.kind == CFI_UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (row->is_signal && return_address.kind == CFI_AT_REGISTER)
		return signal_rule(return_address);
	rule = cfa_rule(frame);
	if (return_address.kind == CFI_IN_REGISTER) {
		rule.flags = UNWIND_RETURN_IN_REGISTER;
		rule.return_register = return_address.base;
	} else if (return_address.kind != CFI_AT_CFA || return_address.offset != -8) {
		return NO_RULE;
	}
	rule.flags |=
		read_saved(frame, UNWIND_BP, &rule.saved_bp, UNWIND_BP_FROM_BP, UNWIND_BP_LOST);
	rule.flags |=
		read_saved(frame, UNWIND_BX, &rule.saved_bx, UNWIND_BX_FROM_BP, UNWIND_BX_LOST);
	return rule;
}

static bool contains(const struct code_file *file, struct address_range range,
		     enum instruction_kind kind)
{
	struct instruction instruction;

	for (uint64_t address = range.start;
	     address < range.end && instruction_decode(file, address, &instruction);
	     address = instruction.range.end)
		if (instruction.kind == kind)
			return true;
	return false;
}

/* Assembly often has the directives around a function and none within, as glibc's mpn_mul_1(). */
static bool is_left_blank(const struct code_file *file, struct address_range function,
			  struct unwind_rule only_rule)
{
	struct address_range prologue = { function.start, function.start + PROLOGUE_BYTES };

	return only_rule.kind == UNWIND_OFFSET && only_rule.base == UNWIND_SP &&
	       only_rule.offset == 8 && function.end - function.start >= SHORT_FUNCTION_BYTES &&
	       contains(file, prologue, INSTRUCTION_PUSH);
}

/*
 * In a realigned frame's epilogue gcc goes on finding the saved registers through bp, even after bp
 * has been restored. Returns where that starts in @range, or its end.
 */
static uint64_t find_stale_bp(const struct code_file *file, struct address_range range,
			      struct unwind_rule rule)
{
	struct instruction instruction;

	if (!(rule.flags & UNWIND_BP_FROM_BP) || rule.kind != UNWIND_OFFSET)
		return range.end;
	if (rule.base == UNWIND_SP)
		return range.start;
	for (uint64_t address = range.start;
	     address < range.end && instruction_decode(file, address, &instruction);
	     address = instruction.range.end)
		if (instruction.written & (1 << UNWIND_BP))
			return MIN(instruction.range.end, range.end);
	return range.end;
}

/*
 * Code that runs a call on another stack, as OCaml's and coroutine libraries' does, keeps the way
 * back in a register or a slot. Ordinary functions do that with bp, but are mostly longer.
 */
static bool may_switch_stacks(const struct cfi_row *row, struct unwind_rule rule)
{
	if (rule.kind == UNWIND_ENTRY || rule.kind == UNWIND_PLT ||
	    (rule.kind == UNWIND_OFFSET && rule.base == UNWIND_SP))
		return false;
	return rule.base != UNWIND_BP || row->is_signal ||
	       row->function.end - row->function.start <= TRAMPOLINE_BYTES;
}

bool x86_add_cfi_rules(struct code_file *file, const struct cfi_row *row)
{
	struct unwind_rule rule = frame_rule(row);
	struct address_range range = row->range;
	bool is_only_row = range.start == row->function.start && range.end == row->function.end;

	if (row->may_doubt && is_only_row && is_left_blank(file, range, rule))
		return false;
	/* Damage also reads as "no caller", which would pass a cut stack off as whole. */
	if (rule.kind == UNWIND_ENTRY && contains(file, range, INSTRUCTION_RETURN))
		return false;
	if (may_switch_stacks(row, rule))
		rule.flags |= UNWIND_SWITCHES_STACK;

	uint64_t stale = find_stale_bp(file, range, rule);

	file->add_rule(file, (struct address_range){ range.start, stale }, rule);
	if (stale < range.end)
		file->add_rule(
			file, (struct address_range){ stale, range.end },
			(struct unwind_rule){ rule.offset, .kind = rule.kind, .base = rule.base });
	return true;
}
