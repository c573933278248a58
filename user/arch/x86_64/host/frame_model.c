#include "arch/x86_64/host/frame_model.h"

#define BIT(number) (1U << (number))
/* bx, bp, sp and r12 to r15. */
#define KEPT_BY_CALLS (BIT(UNWIND_BX) | BIT(UNWIND_BP) | BIT(UNWIND_SP) | 0xf000)
#define FRAME_POINTER_DEPTH 16
#define LARGEST_DEPTH (1 << 30)
/*
 * Realigning puts the stack pointer at this made-up depth. Depths near it float: they are right
 * among themselves, and say nothing of the CFA.
 */
#define REALIGNED_DEPTH (1 << 29)

static bool floats(int32_t depth)
{
	return depth >= REALIGNED_DEPTH / 2;
}

static bool is_fixed(int32_t depth)
{
	return depth != UNKNOWN_DEPTH && !floats(depth);
}

struct frame_model frame_model_at_entry(void)
{
	struct frame_model model = { .return_register = NO_REGISTER };

	for (size_t i = 0; i <= NO_REGISTER; i++)
		model.depths[i] = i == UNWIND_SP ? ENTRY_DEPTH : UNKNOWN_DEPTH;
	return model;
}

/* Of the address @base + @offset. */
static int32_t depth_of(const struct frame_model *model, uint8_t base, int64_t offset)
{
	int64_t depth = model->depths[base] - offset;

	if (model->depths[base] == UNKNOWN_DEPTH || depth > LARGEST_DEPTH || depth < -LARGEST_DEPTH)
		return UNKNOWN_DEPTH;
	return (int32_t)depth;
}

static struct kept_register *kept_of(struct frame_model *model, uint8_t number)
{
	if (number == UNWIND_BP)
		return &model->bp;
	return number == UNWIND_BX ? &model->bx : NULL;
}

static void overwrite(struct frame_model *model, unsigned int registers)
{
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (registers & BIT(i))
			model->depths[i] = UNKNOWN_DEPTH;
	model->bp.overwritten |= registers & BIT(UNWIND_BP);
	model->bx.overwritten |= registers & BIT(UNWIND_BX);
	model->has_system_result &= !(registers & BIT(UNWIND_AX));
}

static void set_depth(struct frame_model *model, uint8_t number, int32_t depth)
{
	if (number != NO_REGISTER)
		model->depths[number] = depth;
}

static void store(struct frame_model *model, uint8_t number, int32_t depth)
{
	struct kept_register *kept = kept_of(model, number);

	if (kept && !kept->overwritten && depth > ENTRY_DEPTH && !kept->depth)
		kept->depth = depth;
	if (floats(depth) && is_fixed(model->depths[number]) && !model->link_slot) {
		model->link_slot = depth;
		model->link_depth = model->depths[number];
	}
	if (number == model->return_register && depth == ENTRY_DEPTH)
		model->return_register = NO_REGISTER;
}

static void load(struct frame_model *model, uint8_t number, int32_t depth)
{
	struct kept_register *kept = kept_of(model, number);

	if (kept && kept->depth && kept->depth == depth)
		kept->overwritten = false;
	if (model->link_slot && depth == model->link_slot)
		set_depth(model, number, model->link_depth);
}

static void pop(struct frame_model *model, uint8_t number, int32_t depth)
{
	load(model, number, depth);
	model->depths[UNWIND_SP] = depth == UNKNOWN_DEPTH ? depth : depth - 8;
	/* As vfork() does, whose child would overwrite the address. */
	if (depth == ENTRY_DEPTH && !(BIT(number) & KEPT_BY_CALLS))
		model->return_register = number;
}

/* Only once, as a second time would mix up two kinds of floating depth. */
static void realign(struct frame_model *model)
{
	if (!model->is_realigned)
		model->depths[UNWIND_SP] = REALIGNED_DEPTH;
	model->is_realigned = true;
}

/* A slot that the stack pointer has passed may be used for something else. */
static void release_slot(struct kept_register *kept, int32_t before, int32_t after)
{
	if (!kept->overwritten && after != UNKNOWN_DEPTH && after < before && kept->depth > after)
		kept->depth = 0;
}

/* A new thread marks its outermost frame by clearing bp, as the ABI asks. */
static bool starts_thread(const struct frame_model *model, const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_CLEAR && instruction->destination == UNWIND_BP &&
	       model->has_system_result && !model->bp.depth;
}

static void apply_effect(struct frame_model *model, const struct frame_model *before,
			 const struct instruction *instruction)
{
	uint8_t destination = instruction->destination, source = instruction->source;
	int64_t offset = instruction->offset;

	switch (instruction->kind) {
	case INSTRUCTION_SYSCALL:
		model->has_system_result = true;
		break;
	case INSTRUCTION_COPY:
		set_depth(model, destination, depth_of(before, source, offset));
		break;
	case INSTRUCTION_LOAD:
		load(model, destination, depth_of(before, source, offset));
		break;
	case INSTRUCTION_STORE:
		store(model, source, depth_of(before, destination, offset));
		break;
	case INSTRUCTION_ALIGN:
		realign(model);
		break;
	case INSTRUCTION_PUSH:
		model->depths[UNWIND_SP] = depth_of(before, UNWIND_SP, -8);
		store(model, source, model->depths[UNWIND_SP]);
		break;
	case INSTRUCTION_POP:
		pop(model, destination, before->depths[UNWIND_SP]);
		break;
	case INSTRUCTION_LEAVE:
		pop(model, UNWIND_BP, before->depths[UNWIND_BP]);
		break;
	case INSTRUCTION_CALL:
		/* Assembly may keep its only way back in a register that it knows its callee
		 * spares. */
		overwrite(model, ~(KEPT_BY_CALLS | BIT(frame_model_rule(before).base)));
		model->depths[UNWIND_SP] = before->depths[UNWIND_SP];
		break;
	default:
		break;
	}
}

bool frame_model_apply(struct frame_model *model, const struct instruction *instruction)
{
	const struct frame_model before = *model;
	int32_t depth;

	model->is_outermost |= starts_thread(model, instruction);
	if (model->is_outermost)
		return true;
	if (instruction->written & BIT(model->return_register))
		return false;
	overwrite(model, instruction->written);
	apply_effect(model, &before, instruction);
	depth = model->depths[UNWIND_SP];
	release_slot(&model->bp, before.depths[UNWIND_SP], depth);
	release_slot(&model->bx, before.depths[UNWIND_SP], depth);
	return depth == UNKNOWN_DEPTH ||
	       depth >= (model->return_register == NO_REGISTER ? ENTRY_DEPTH : 0);
}

static struct unwind_rule offset_rule(const struct frame_model *model, uint8_t base)
{
	return (struct unwind_rule){ model->depths[base], .kind = UNWIND_OFFSET, .base = base };
}

/* Prefers the register that stays right along more paths, and that callers' frames know. */
static struct unwind_rule cfa_rule(const struct frame_model *model)
{
	static const uint8_t tracked[] = { UNWIND_SP, UNWIND_BP, UNWIND_BX };
	uint8_t floating = floats(model->depths[UNWIND_BP]) ? UNWIND_BP : UNWIND_SP;

	if (model->depths[UNWIND_BP] == FRAME_POINTER_DEPTH &&
	    model->bp.depth == FRAME_POINTER_DEPTH)
		return offset_rule(model, UNWIND_BP);
	for (size_t i = 0; i < sizeof(tracked); i++)
		if (is_fixed(model->depths[tracked[i]]))
			return offset_rule(model, tracked[i]);
	if (model->link_slot && floats(model->depths[floating]) &&
	    model->link_depth == (int16_t)model->link_depth)
		return (struct unwind_rule){
			.kind = UNWIND_INDIRECT,
			.base = floating,
			.offset = model->depths[floating] - model->link_slot,
			.addend = (int16_t)model->link_depth,
		};
	for (uint8_t number = UNWIND_REGISTERS; number-- > 0;)
		if (is_fixed(model->depths[number]))
			return offset_rule(model, number);
	return (struct unwind_rule){ .kind = UNWIND_DEAD_END };
}

/* Returns the flag that the rule needs. */
static uint8_t describe_kept(const struct frame_model *model, const struct kept_register *kept,
			     __s16 *saved, uint8_t from_bp, uint8_t lost)
{
	int64_t origin = floats(kept->depth) ? model->depths[UNWIND_BP] : 0;
	int64_t offset = origin - kept->depth;

	if (!kept->depth || offset != (int16_t)offset)
		return kept->overwritten ? lost : 0;
	*saved = (int16_t)offset;
	return origin ? from_bp : 0;
}

struct unwind_rule frame_model_rule(const struct frame_model *model)
{
	struct unwind_rule rule = cfa_rule(model);

	if (model->is_outermost)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (rule.kind == UNWIND_DEAD_END)
		return rule;
	rule.flags =
		describe_kept(model, &model->bp, &rule.saved_bp, UNWIND_BP_FROM_BP,
			      UNWIND_BP_LOST) |
		describe_kept(model, &model->bx, &rule.saved_bx, UNWIND_BX_FROM_BP, UNWIND_BX_LOST);
	if (model->return_register != NO_REGISTER) {
		rule.flags |= UNWIND_RETURN_IN_REGISTER;
		rule.return_register = model->return_register;
	}
	return rule;
}
