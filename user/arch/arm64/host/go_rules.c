/*
 * Rules from the stack sizes in a Go program's own table. A frame has its return address at the
 * stack pointer, and its caller's frame pointer just below.
 */
#include "arch/arm64/host/rules.h"
#include "base/containers.h"

#define SAVED_FP (-8)
/* mov x3, x30, by which a function with no frame yet can call runtime.morestack. */
#define KEEP_LR 0xaa1e03e3
#define LR_KEEPER 3

struct go_context {
	struct code_file *file;
	enum go_role role;
	/* It returns by the link register, and may use the copy's place for something else. */
	bool keeps_lr;
	/* What the prologue takes. Assembly may take more later, around a call of C. */
	int32_t frame_size;
	/* The instructions so far have loaded the stack pointer. */
	bool has_switched;
	/* The frame pointer has come from elsewhere too, and shows no way back. */
	bool has_lost_fp;
};

static struct unwind_rule sized_rule(const struct go_context *context, int32_t size, bool has_fp)
{
	struct unwind_rule rule = leaf_rule(size);

	if (size)
		set_saved_registers(&rule, context->keeps_lr ? 0 : -context->frame_size,
				    has_fp ? -context->frame_size + SAVED_FP : 0);
	if (size && has_fp && !context->keeps_lr && context->role != GO_INJECTED)
		rule.flags |= UNWIND_HAS_RECORD;
	if (context->role == GO_INJECTED)
		rule.flags |= UNWIND_CALLER_INTERRUPTED;
	return rule;
}

static bool moves_fp_below_sp(const struct arm64_instruction *it, enum arm64_kind kind)
{
	return it->kind == kind && it->destination == UNWIND_FP && it->base == UNWIND_SP &&
	       it->offset == SAVED_FP;
}

static struct unwind_rule switched_rule(const struct go_context *context, int32_t size,
					const struct arm64_instruction *instruction)
{
	struct unwind_rule rule = sized_rule(context, size, true);

	/* Before Go 1.21, runtime.systemstack takes the other stack's frame pointer. */
	if (context->role == GO_LEAVES_GOROUTINE ||
	    (context->role == GO_SYSTEM_STACK && context->has_lost_fp))
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	rule.flags = (rule.flags & ~UNWIND_HAS_RECORD) | UNWIND_SWITCHES_STACK;
	if (context->role == GO_CALLS_C && instruction->kind == ARM64_CALL &&
	    !instruction->offset) {
		rule.kind = UNWIND_GO_TO_C;
		rule.addend = (int16_t)size;
		rule.offset = 0;
		return rule;
	}
	if (!size || context->has_lost_fp)
		return (struct unwind_rule){ .kind = UNWIND_DEAD_END };
	rule.base = UNWIND_FP;
	rule.offset = context->frame_size - SAVED_FP;
	return rule;
}

static void add_switching_run(struct go_context *context, const struct go_stack_size *run)
{
	bool is_epilogue = false;

	for (uint64_t at = run->range.start; at < run->range.end; at += ARM64_INSTRUCTION_BYTES) {
		struct arm64_instruction next = instruction_at(context->file, at);

		/* A frame's last instructions run on its own stack again. */
		is_epilogue |= moves_fp_below_sp(&next, ARM64_LOAD) || next.kind == ARM64_RETURN;
		add_instruction_rule(context->file, at,
				     context->has_switched && !is_epilogue ?
					     switched_rule(context, run->bytes, &next) :
					     sized_rule(context, run->bytes, true));
		if (is_epilogue)
			context->has_lost_fp = false;
		else if (next.destination == UNWIND_SP)
			context->has_switched |= next.base != UNWIND_SP;
		else if (next.destination == UNWIND_FP && next.kind != ARM64_STORE)
			context->has_lost_fp = context->has_switched;
		is_epilogue &= next.kind != ARM64_RETURN && next.kind != ARM64_JUMP;
	}
}

static void add_frameless_run(const struct go_context *context, struct address_range range)
{
	struct unwind_rule rule = sized_rule(context, 0, false), kept = rule;
	struct cursor code = context->file->bytes_at(context->file, range.start);

	kept.return_register = LR_KEEPER;
	for (uint64_t at = range.start; at < range.end; at += ARM64_INSTRUCTION_BYTES) {
		if (cursor_read(&code, ARM64_INSTRUCTION_BYTES) != KEEP_LR)
			continue;

		uint64_t call = at + ARM64_INSTRUCTION_BYTES;

		context->file->add_rule(context->file, (struct address_range){ range.start, call },
					rule);
		add_instruction_rule(context->file, call, kept);
		range.start = call + ARM64_INSTRUCTION_BYTES;
	}
	context->file->add_rule(context->file, range, rule);
}

/* Assembly that makes a frame by hand, as crosscall2, keeps the return address elsewhere. */
static bool has_own_layout(const struct code_file *file, const struct go_code *function)
{
	array_for_each(run, function->sizes) {
		if (!run->bytes)
			continue;

		struct arm64_instruction last =
			instruction_at(file, run->range.start - ARM64_INSTRUCTION_BYTES);

		return last.kind == ARM64_SUM && last.base == UNWIND_SP &&
		       function->role == GO_ORDINARY && !function->writes_sp;
	}
	return false;
}

static bool is_assembly_leaf(const struct code_file *file, const struct go_code *function)
{
	if (!function->is_assembly || function->writes_sp)
		return false;
	array_for_each(run, function->sizes) {
		for (uint64_t at = run->range.start; at < run->range.end;
		     at += ARM64_INSTRUCTION_BYTES) {
			struct arm64_instruction next = instruction_at(file, at);

			if (next.kind == ARM64_CALL ||
			    (next.kind != ARM64_STORE &&
			     (next.destination == UNWIND_LR || next.second == UNWIND_LR)))
				return false;
		}
	}
	return true;
}

void arm64_add_go_rules(struct code_file *file, const struct go_code *function)
{
	struct go_context context = { file, function->role, is_assembly_leaf(file, function) };

	/* It is left to the analysis of its instructions. */
	if (has_own_layout(file, function))
		return;
	array_for_each(size, function->sizes) {
		struct go_stack_size run = *size;
		struct arm64_instruction first = instruction_at(file, run.range.start);

		context.frame_size = context.frame_size ?: run.bytes;
		if (run.bytes && moves_fp_below_sp(&first, ARM64_STORE)) {
			add_instruction_rule(file, run.range.start,
					     sized_rule(&context, run.bytes, false));
			run.range.start += ARM64_INSTRUCTION_BYTES;
		}
		if (function->writes_sp)
			add_switching_run(&context, &run);
		else if (run.bytes)
			file->add_rule(file, run.range, sized_rule(&context, run.bytes, true));
		else
			add_frameless_run(&context, run.range);
	}
}
