#include "arch/arm64/host/frame_model.h"

/* x12 and x13, and in old releases x16. */
#define SIZE_REGISTERS 0x13000ULL

struct frame_model frame_model_at_entry(void)
{
	return (struct frame_model){
		.fp_depth = DEPTH_UNKNOWN,
		.constant_register = ARM64_NO_REGISTER,
		.return_register = UNWIND_LR,
		.fp_is_intact = true,
	};
}

struct frame_model frame_model_of_rule(struct unwind_rule rule)
{
	struct frame_model model = frame_model_at_entry();

	model.sp_depth = rule.base == UNWIND_SP ? rule.offset : DEPTH_UNKNOWN;
	model.fp_depth = rule.base == UNWIND_FP ? rule.offset : DEPTH_UNKNOWN;
	model.saved_lr = rule.flags & UNWIND_RETURN_IN_REGISTER ? 0 : rule.saved_lr;
	model.saved_fp = rule.saved_fp ? rule.saved_lr + rule.saved_fp : 0;
	model.fp_is_intact = !model.saved_fp;
	if (rule.flags & UNWIND_RETURN_IN_REGISTER)
		model.return_register = rule.return_register;
	return model;
}

/* How far below the CFA the sum of @base and @offset is. Negative if above, or unknown. */
static int32_t depth_of(const struct frame_model *model, uint8_t base, int64_t offset)
{
	int32_t depth = base == UNWIND_SP ? model->sp_depth :
			base == UNWIND_FP ? model->fp_depth :
					    DEPTH_UNKNOWN;

	if (depth == DEPTH_UNKNOWN || depth - offset >= LARGEST_FRAME_BYTES)
		return DEPTH_UNKNOWN;
	return (int32_t)(depth - offset);
}

static void write_register(struct frame_model *model, uint8_t number, int32_t depth)
{
	if (number == model->return_register)
		model->return_register = ARM64_NO_REGISTER;
	if (number == model->constant_register) {
		model->constant_register = ARM64_NO_REGISTER;
		model->constant = 0;
	}
	if (number == UNWIND_SP)
		model->sp_depth = depth;
	if (number == UNWIND_FP) {
		model->fp_depth = depth < 0 ? DEPTH_UNKNOWN : depth;
		model->fp_is_intact = false;
	}
}

/* A helper in assembly may keep its return address in its caller's frame, above the CFA. */
static bool is_slot(int32_t depth)
{
	return depth && !(depth % 8);
}

static void store(struct frame_model *model, uint8_t number, int32_t depth)
{
	if (!is_slot(depth) || number == ARM64_NO_REGISTER)
		return;
	if (number == model->return_register && !model->saved_lr)
		model->saved_lr = -depth;
	if (number == UNWIND_FP && model->fp_is_intact && !model->saved_fp)
		model->saved_fp = -depth;
}

static void load(struct frame_model *model, uint8_t number, int32_t depth)
{
	write_register(model, number, DEPTH_UNKNOWN);
	if (is_slot(depth) && number == UNWIND_LR && model->saved_lr == -depth) {
		model->return_register = UNWIND_LR;
		model->saved_lr = 0;
	}
	if (is_slot(depth) && number == UNWIND_FP && model->saved_fp == -depth) {
		model->fp_is_intact = true;
		model->saved_fp = 0;
	}
}

static void apply_access(struct frame_model *model, const struct arm64_instruction *it)
{
	int32_t depth = it->is_wide && it->index == ARM64_NO_REGISTER ?
				depth_of(model, it->base, it->offset) :
				DEPTH_UNKNOWN;
	typeof(load) *move = it->kind == ARM64_LOAD ? load : store;

	/* Assembly that lost count of its stack restores the record from where it has set it. */
	if (it->kind == ARM64_LOAD && it->destination == UNWIND_FP && it->second == UNWIND_LR &&
	    it->base == UNWIND_SP && model->sp_depth == DEPTH_UNKNOWN && model->saved_fp) {
		depth = -model->saved_fp;
		model->sp_depth = (int32_t)(depth + it->offset);
	}
	if (it->write_back)
		write_register(model, it->base, depth_of(model, it->base, it->write_back));
	move(model, it->destination, depth);
	move(model, it->second, depth - 8);
}

static void apply_sum(struct frame_model *model, const struct arm64_instruction *it)
{
	bool has_index = it->index != ARM64_NO_REGISTER, has_base = it->base != ARM64_NO_REGISTER;
	bool copies_return =
		has_base && !has_index && !it->offset && it->base == model->return_register;
	int32_t depth = DEPTH_UNKNOWN;

	if (!has_index)
		depth = depth_of(model, it->base, it->offset);
	else if (it->index == model->constant_register)
		depth = depth_of(model, it->base,
				 it->kind == ARM64_SUM ? model->constant : -model->constant);
	write_register(model, it->destination, depth);
	if (!has_base && !has_index && SIZE_REGISTERS >> it->destination & 1 &&
	    it->offset == (uint16_t)it->offset) {
		model->constant_register = it->destination;
		model->constant = it->offset;
	}
	if (copies_return && !model->saved_lr && it->destination < UNWIND_SP)
		model->return_register = it->destination;
}

static bool apply_call(struct frame_model *model)
{
	write_register(model, UNWIND_LR, DEPTH_UNKNOWN);
	if (model->saved_lr || model->return_register != ARM64_NO_REGISTER)
		return true;
	model->is_outermost = model->made_system_call;
	return model->is_outermost;
}

bool frame_model_apply(struct frame_model *model, const struct arm64_instruction *it)
{
	if (model->is_outermost)
		return it->kind != ARM64_RETURN;
	switch (it->kind) {
	case ARM64_CALL:
		return apply_call(model);
	case ARM64_RETURN:
		return model->sp_depth <= 0 && !model->saved_lr;
	case ARM64_SYSTEM_CALL:
		model->made_system_call = true;
		return true;
	case ARM64_LOAD:
	case ARM64_STORE:
		/* A second prologue: the path has run on into the next function. */
		if (it->kind == ARM64_STORE && it->second == UNWIND_LR && it->base == UNWIND_SP &&
		    it->destination == UNWIND_FP && model->saved_lr)
			return false;
		apply_access(model, it);
		break;
	case ARM64_SUM:
	case ARM64_DIFFERENCE:
		apply_sum(model, it);
		break;
	default:
		write_register(model, it->destination, DEPTH_UNKNOWN);
	}
	/* It pops what it has not pushed. */
	if (model->sp_depth < DEPTH_UNKNOWN) {
		model->is_outermost = model->made_system_call;
		return model->is_outermost;
	}
	return true;
}

struct unwind_rule frame_model_rule(const struct frame_model *model)
{
	struct unwind_rule rule = leaf_rule(model->sp_depth);

	if (model->is_outermost)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (!model->saved_lr && model->return_register == ARM64_NO_REGISTER)
		return (struct unwind_rule){ .kind = UNWIND_DEAD_END };
	/* It holds on all paths, also where one of them allocates on the stack. */
	if (model->fp_depth != DEPTH_UNKNOWN) {
		rule.base = UNWIND_FP;
		rule.offset = model->fp_depth;
	} else if (model->sp_depth == DEPTH_UNKNOWN) {
		/* Its caller's frame pointer would leave that caller out. */
		return model->fp_is_intact ? (struct unwind_rule){ .kind = UNWIND_DEAD_END } :
					     NO_RULE;
	}
	rule.return_register = model->return_register % UNWIND_REGISTERS;
	set_saved_registers(&rule, model->saved_lr, model->saved_fp);
	if (!model->saved_fp && !model->fp_is_intact)
		rule.flags |= UNWIND_FP_LOST;
	return rule;
}

bool frame_rules_agree(struct unwind_rule a, struct unwind_rule b)
{
	return a.kind != UNWIND_OFFSET || b.kind != UNWIND_OFFSET ||
	       (a.base == b.base ? a.offset == b.offset : a.saved_lr == b.saved_lr);
}
