/* Rules from DWARF call frame information, with its known faults corrected. */
#include <dwarf.h>

#include "arch/arm64/host/frame_model.h"
#include "arch/cfi_place.h"
#include "base/memory.h"

#define TRAMPOLINE_BYTES 48
/* A compiler may put the prologue behind a fast path, and spread it out. */
#define PROLOGUE_BYTES 1024
#define RECORD_SETUP_BYTES 256
#define BLANK_PROLOGUE_BYTES 24
#define PLT_PUSH_BYTES 16
/* stp x8, x9, [sp, #-208]! */
#define RESOLVER_PUSH 0xa9b327e8

static struct unwind_rule cfa_rule(const struct cfi_frame *frame)
{
	struct unwind_rule rule = { .kind = UNWIND_OFFSET };
	int64_t offset;
	Dwarf_Op ops[CFI_MOST_OPS];
	size_t count = cfi_cfa_ops(frame, ops);

	if (!count || !cfi_register_offset(ops, &rule.base, &offset))
		return NO_RULE;
	rule.offset = (int32_t)offset;
	if (count == 1)
		return rule;
	/* SVE's frames grow with the vector's length, and have a frame pointer. */
	if (count > 3 || ops[1].atom != DW_OP_deref)
		return NO_RULE;
	rule.kind = UNWIND_INDIRECT;
	if (count == 2)
		return rule;
	rule.addend = (int16_t)ops[2].number;
	return ops[2].atom == DW_OP_plus_uconst && ops[2].number <= INT16_MAX ? rule : NO_RULE;
}

/* From the CFA, or 0. */
static int32_t saved_offset(struct cfi_place place)
{
	return place.kind == CFI_AT_CFA && llabs(place.offset) < LARGEST_FRAME_BYTES ?
		       place.offset :
		       0;
}

static struct unwind_rule frame_rule(const struct cfi_row *row)
{
	struct cfi_place lr = cfi_return_address(row);
	struct cfi_place fp = row->frame->places[UNWIND_FP];
	struct unwind_rule rule = cfa_rule(row->frame);

	if (lr.kind == CFI_UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if ((lr.kind == CFI_UNCHANGED && row->return_column < UNWIND_REGISTERS) ||
	    lr.kind == CFI_IN_REGISTER) {
		rule.flags = UNWIND_RETURN_IN_REGISTER;
		rule.return_register = lr.kind == CFI_UNCHANGED ? row->return_column : lr.base;
	} else if (!saved_offset(lr)) {
		return NO_RULE;
	}
	/* glibc's _dl_runtime_resolve() counts the two words that the PLT pushed as its caller's.
	 */
	if (saved_offset(lr) == PLT_PUSH_BYTES - 8 && fp.kind == CFI_UNCHANGED) {
		rule.offset += PLT_PUSH_BYTES;
		lr.offset -= PLT_PUSH_BYTES;
	}
	set_saved_registers(&rule, saved_offset(lr), saved_offset(fp));
	if (fp.kind != CFI_UNCHANGED && !saved_offset(fp))
		rule.flags |= UNWIND_FP_LOST;
	return rule;
}

/* The address of the first instruction in @range that passes @test, or 0. */
static uint64_t find(const struct code_file *file, struct address_range range,
		     bool (*test)(const struct arm64_instruction *))
{
	struct cursor code = file->bytes_at(file, range.start);

	for (size_t at = 0; at < MIN(range.end - range.start, code.left);
	     at += ARM64_INSTRUCTION_BYTES) {
		struct arm64_instruction next = arm64_decode(cursor_at(code, at), range.start + at);

		if (test(&next))
			return range.start + at;
	}
	return 0;
}

static bool returns(const struct arm64_instruction *it)
{
	return it->kind == ARM64_RETURN;
}

static bool lowers_sp(const struct arm64_instruction *it)
{
	return it->base == UNWIND_SP &&
	       (it->write_back < 0 ||
		(it->kind == ARM64_SUM && it->destination == UNWIND_SP && it->offset < 0));
}

static bool saves_fp(const struct arm64_instruction *it)
{
	return it->kind == ARM64_STORE && it->destination == UNWIND_FP && it->base == UNWIND_SP;
}

static bool points_fp_at_stack(const struct arm64_instruction *it)
{
	return it->kind == ARM64_SUM && it->destination == UNWIND_FP && it->base == UNWIND_SP;
}

static struct address_range head_of(struct address_range function, uint64_t start, uint64_t size)
{
	return (struct address_range){ start, MIN(function.end, start + size) };
}

/* Under -fomit-frame-pointer the two registers are saved side by side all the same. */
static bool has_record(const struct code_file *file, const struct cfi_row *row,
		       struct unwind_rule rule)
{
	struct address_range function = row->function;

	if (rule.kind != UNWIND_OFFSET || rule.base != UNWIND_SP || rule.saved_fp != -8 ||
	    rule.flags & UNWIND_RETURN_IN_REGISTER)
		return false;
	if (!row->may_doubt)
		return true;

	uint64_t save = find(file, head_of(function, function.start, PROLOGUE_BYTES), saves_fp);

	return !save || find(file, head_of(function, save, RECORD_SETUP_BYTES), points_fp_at_stack);
}

/* Assembly often has the directives around a function, and none within. */
static bool is_left_blank(const struct code_file *file, const struct cfi_row *row,
			  struct unwind_rule rule)
{
	struct address_range function = row->function;

	return row->range.start == function.start && row->range.end == function.end &&
	       rule.kind == UNWIND_OFFSET && rule.base == UNWIND_SP && !rule.offset &&
	       find(file, head_of(function, function.start, BLANK_PROLOGUE_BYTES), lowers_sp);
}

/* _dl_runtime_resolve() tells of the PLT's two words only after its landing pad. */
static bool is_resolvers_landing_pad(const struct code_file *file, const struct cfi_row *row)
{
	return row->range.start == row->function.start &&
	       row->range.end - row->range.start == ARM64_INSTRUCTION_BYTES &&
	       instruction_at(file, row->range.end).word == RESOLVER_PUSH;
}

/*
 * Code that runs a call on another stack keeps the way back in a register or a slot. Ordinary
 * functions do that with the frame pointer, but are mostly longer.
 */
static bool may_switch_stacks(const struct cfi_row *row, struct unwind_rule rule)
{
	if (rule.kind == UNWIND_ENTRY || (rule.kind == UNWIND_OFFSET && rule.base == UNWIND_SP))
		return false;
	return rule.base != UNWIND_FP || rule.kind == UNWIND_INDIRECT ||
	       row->function.end - row->function.start <= TRAMPOLINE_BYTES;
}

/* makecontext() gives a fiber the start of a function to return to, which no padding precedes. */
static bool ends_without_call(const struct code_file *file, const struct cfi_row *row)
{
	if (!row->may_doubt || row->range.end != row->function.end)
		return false;

	enum arm64_kind last = instruction_at(file, row->range.end - ARM64_INSTRUCTION_BYTES).kind;

	return last == ARM64_RETURN || last == ARM64_JUMP;
}

/* Before release 15, LLVM describes a function's body alone, as if it began and ended at once. */
static bool may_hide_frame_changes(const struct cfi_row *row, struct unwind_rule rule)
{
	if (!row->may_doubt || rule.kind != UNWIND_OFFSET ||
	    (rule.base != UNWIND_SP && rule.base != UNWIND_FP))
		return false;
	if (rule.base == UNWIND_SP && !rule.offset)
		return row->range.end != row->function.end;
	return row->range.end == row->function.end;
}

static bool differs(const struct frame_model *model, const struct frame_model *told)
{
	return model->saved_lr != told->saved_lr || model->saved_fp != told->saved_fp ||
	       (told->fp_depth == DEPTH_UNKNOWN ? model->sp_depth != told->sp_depth :
						  model->fp_depth != told->fp_depth);
}

/* Follows each run of instructions up to a jump. Returns where @rule holds again for good. */
static uint64_t add_hidden_changes(struct code_file *file, struct address_range range,
				   struct unwind_rule rule)
{
	const struct frame_model told = frame_model_of_rule(rule);
	struct cursor code = file->bytes_at(file, range.start);
	struct frame_model model = told;
	uint64_t done = range.start;

	for (uint64_t at = range.start; at < range.end && code.left;
	     at += ARM64_INSTRUCTION_BYTES) {
		struct arm64_instruction next = arm64_decode(code, at);

		code = cursor_at(code, ARM64_INSTRUCTION_BYTES);
		if (differs(&model, &told) && frame_model_rule(&model).kind == UNWIND_OFFSET) {
			file->add_rule(file, (struct address_range){ done, at }, rule);
			done = MIN(at + ARM64_INSTRUCTION_BYTES, range.end);
			file->add_rule(file, (struct address_range){ at, done },
				       frame_model_rule(&model));
		}
		if (!frame_model_apply(&model, &next) || next.kind == ARM64_RETURN ||
		    next.kind == ARM64_JUMP)
			model = told;
	}
	return done;
}

bool arm64_add_cfi_rules(struct code_file *file, const struct cfi_row *row)
{
	struct unwind_rule rule = frame_rule(row);
	struct address_range range = row->range;

	/* A signal's return is known by its bytes. Its CFI, if any, loses the interrupted function.
	 */
	if (row->is_signal && rule.kind != UNWIND_INDIRECT)
		return false;
	if (row->may_doubt && is_left_blank(file, row, rule))
		return false;
	/* Damage also reads as "no caller", which would pass a cut stack off as whole. */
	if (rule.kind == UNWIND_ENTRY && find(file, range, returns))
		return false;
	if (rule.flags & UNWIND_RETURN_IN_REGISTER && is_resolvers_landing_pad(file, row))
		rule.offset += PLT_PUSH_BYTES;
	if (may_switch_stacks(row, rule))
		rule.flags |= UNWIND_SWITCHES_STACK;
	if (has_record(file, row, rule))
		rule.flags |= UNWIND_HAS_RECORD;
	range.end -= ends_without_call(file, row);
	if (may_hide_frame_changes(row, rule))
		range.start = add_hidden_changes(file, range, rule);
	file->add_rule(file, range, rule);
	file->add_rule(file, (struct address_range){ range.end, row->range.end }, NO_CALL_RULE);
	return true;
}
