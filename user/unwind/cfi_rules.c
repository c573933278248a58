#include "unwind/cfi_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/ucontext.h>

#include "base/containers.h"
#include "binary/eh_frame.h"
#include "unwind/instruction.h"

#define NO_RULE ((struct unwind_rule){ .kind = UNWIND_NO_RULE })
/* With more functions than this, reading the code of each would take too long. */
#define MAX_DOUBTED_FUNCTIONS 20000
#define PROLOGUE_BYTES 24
#define SHORT_FUNCTION_BYTES 96

/* Where a frame keeps a register of its caller. */
struct place {
	enum {
		UNDEFINED,
		UNCHANGED,
		AT_CFA,
		AT_REGISTER,
		IN_REGISTER,
		ELSEWHERE
	} kind;
	uint8_t base;
	int64_t offset;
};

static bool read_register_offset(const Dwarf_Op *op, uint8_t *base, int64_t *offset)
{
	bool is_wide = op->atom == DW_OP_bregx;
	uint64_t number = is_wide ? op->number : (uint64_t)op->atom - DW_OP_breg0;

	*base = number;
	*offset = (int64_t)(is_wide ? op->number2 : op->number);
	return number < UNWIND_REGISTERS && *offset == (int32_t)*offset;
}

static struct place place_of(Dwarf_Frame *frame, int number)
{
	struct place place = { .kind = ELSEWHERE };
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, storage, &ops, &count))
		return place;
	if (!count)
		return (struct place){ .kind = ops ? UNDEFINED : UNCHANGED };
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < UNWIND_REGISTERS)
		return (struct place){ .kind = IN_REGISTER, .base = ops[0].number };
	/* libdw puts the CFA in front of every expression, whether that uses it or not. */
	if (ops[0].atom == DW_OP_call_frame_cfa) {
		if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
			return (struct place){ .kind = AT_CFA, .offset = (int64_t)ops[1].number };
		ops++;
		count--;
	}
	if (count == 1 && read_register_offset(ops, &place.base, &place.offset))
		place.kind = AT_REGISTER;
	return place;
}

/* Returns the flag that the rule needs. */
static uint8_t read_saved(Dwarf_Frame *frame, int number, __s16 *saved, uint8_t from_bp,
			  uint8_t lost)
{
	struct place place = place_of(frame, number);

	/* libdw's defaults for x86-64 leave out rbx, which then reads as undefined. */
	if (place.kind == UNCHANGED || place.kind == UNDEFINED ||
	    (place.kind == IN_REGISTER && place.base == number))
		return 0;
	if (place.offset != (int16_t)place.offset ||
	    !(place.kind == AT_CFA || (place.kind == AT_REGISTER && place.base == UNWIND_BP)))
		return lost;
	*saved = (int16_t)place.offset;
	return place.kind == AT_CFA ? 0 : from_bp;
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

static struct unwind_rule cfa_rule(Dwarf_Frame *frame)
{
	struct unwind_rule rule = { .kind = UNWIND_OFFSET };
	int64_t offset;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count ||
	    !read_register_offset(ops, &rule.base, &offset))
		return NO_RULE;
	rule.offset = (int32_t)offset;
	if (count == 1)
		return rule;
	rule.kind = UNWIND_PLT;
	if (read_plt_threshold(ops + 1, count - 1, &rule.addend))
		return rule;
	rule.kind = UNWIND_INDIRECT;
	if (ops[1].atom != DW_OP_deref || count > 3 ||
	    (count == 3 && (ops[2].atom != DW_OP_plus_uconst || ops[2].number > INT16_MAX)))
		return NO_RULE;
	rule.addend = (int16_t)(count == 3 ? ops[2].number : 0);
	return rule;
}

static struct unwind_rule signal_rule(struct place return_address)
{
	return (struct unwind_rule){
		.kind = UNWIND_SIGNAL,
		.base = return_address.base,
		.offset = (int32_t)(return_address.offset -
				    offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])),
		.flags = UNWIND_SWITCHES_STACK,
	};
}

static struct unwind_rule frame_rule(Dwarf_Frame *frame, int return_column, bool is_signal)
{
	struct place return_address = place_of(frame, return_column);
	struct unwind_rule rule;

	if (return_address.kind == UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (is_signal && return_address.kind == AT_REGISTER)
		return signal_rule(return_address);
	rule = cfa_rule(frame);
	if (return_address.kind == IN_REGISTER) {
		rule.flags = UNWIND_RETURN_IN_REGISTER;
		rule.return_register = return_address.base;
	} else if (return_address.kind != AT_CFA || return_address.offset != -8) {
		return NO_RULE;
	}
	rule.flags |=
		read_saved(frame, UNWIND_BP, &rule.saved_bp, UNWIND_BP_FROM_BP, UNWIND_BP_LOST);
	rule.flags |=
		read_saved(frame, UNWIND_BX, &rule.saved_bx, UNWIND_BX_FROM_BP, UNWIND_BX_LOST);
	return rule;
}

static bool contains(const struct load_image *image, struct address_range range,
		     enum instruction_kind kind)
{
	struct instruction instruction;

	for (uint64_t address = range.start;
	     address < range.end && instruction_decode(image, address, &instruction);
	     address = instruction.range.end)
		if (instruction.kind == kind)
			return true;
	return false;
}

/* Assembly often has the directives around a function and none within, as glibc's mpn_mul_1(). */
static bool is_left_blank(const struct load_image *image, struct address_range function,
			  struct unwind_rule only_rule)
{
	struct address_range prologue = { function.start, function.start + PROLOGUE_BYTES };

	return only_rule.kind == UNWIND_OFFSET && only_rule.base == UNWIND_SP &&
	       only_rule.offset == 8 && function.end - function.start >= SHORT_FUNCTION_BYTES &&
	       contains(image, prologue, INSTRUCTION_PUSH);
}

/*
 * In a realigned frame's epilogue gcc goes on finding the saved registers through bp, even after bp
 * has been restored. Returns where that starts in @range, or its end.
 */
static uint64_t find_stale_bp(const struct load_image *image, struct address_range range,
			      struct unwind_rule rule)
{
	struct instruction instruction;

	if (!(rule.flags & UNWIND_BP_FROM_BP) || rule.kind != UNWIND_OFFSET)
		return range.end;
	if (rule.base == UNWIND_SP)
		return range.start;
	for (uint64_t address = range.start;
	     address < range.end && instruction_decode(image, address, &instruction);
	     address = instruction.range.end)
		if (instruction.written & (1 << UNWIND_BP))
			return MIN(instruction.range.end, range.end);
	return range.end;
}

static void add_row(struct unwind_builder *builder, struct address_range range,
		    struct unwind_rule rule)
{
	uint64_t stale = find_stale_bp(&builder->image, range, rule);

	unwind_builder_add(builder, (struct address_range){ range.start, stale }, rule);
	if (stale < range.end)
		unwind_builder_add(
			builder, (struct address_range){ stale, range.end },
			(struct unwind_rule){ rule.offset, .kind = rule.kind, .base = rule.base });
}

static void add_function(struct unwind_builder *builder, Dwarf_CFI *cfi,
			 struct address_range function, bool may_doubt)
{
	for (Dwarf_Addr address = function.start, end; address < function.end; address = end) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct unwind_rule rule;
		struct address_range range;
		bool is_signal;
		int column;

		if (dwarf_cfi_addrframe(cfi, address, &frame))
			return;
		column = dwarf_frame_info(frame, NULL, &end, &is_signal);
		if (column < 0 || end <= address)
			return;
		rule = frame_rule(frame, column, is_signal);
		if (may_doubt && address == function.start && end >= function.end &&
		    is_left_blank(&builder->image, function, rule))
			return;
		range = (struct address_range){ address, MIN(end, function.end) };
		/* Damage also reads as "no caller", which would pass a cut stack off as whole. */
		if (rule.kind == UNWIND_ENTRY &&
		    contains(&builder->image, range, INSTRUCTION_RETURN))
			return;
		add_row(builder, range, rule);
	}
}

void cfi_rules_add_eh_frame(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE struct address_range *functions = eh_frame_functions(elf);
	Dwarf_CFI *cfi = functions ? dwarf_getcfi_elf(elf) : NULL;

	if (!cfi)
		return;
	array_for_each(function, functions)
		add_function(builder, cfi, *function, arrlen(functions) <= MAX_DOUBTED_FUNCTIONS);
	dwarf_cfi_end(cfi);
	unwind_builder_commit(builder);
}

void cfi_rules_add_debug_frame(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE struct address_range *functions = NULL;
	GElf_Shdr header;
	Dwarf_CFI *cfi;
	Dwarf *dwarf;

	if (!load_image_section(elf, ".debug_frame", &header))
		return;
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	cfi = dwarf_getcfi(dwarf);
	if (cfi)
		functions = debug_frame_functions(elf);
	array_for_each(function, functions)
		if (unwind_builder_find(builder, function->start).kind == UNWIND_NO_RULE)
			add_function(builder, cfi, *function, false);
	dwarf_end(dwarf);
	unwind_builder_commit(builder);
}
