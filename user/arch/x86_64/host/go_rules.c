/* Rules from the stack sizes in a Go program's own table. */
#include "arch/x86_64/host/instruction.h"
#include "arch/x86_64/host/rules.h"
#include "base/containers.h"

#define PUSH_BP 0x55
#define SAVED_BP (-16)

struct go_context {
	struct code_file *file;
	enum go_role role;
	/* It keeps its caller's bp just below the return address. */
	bool has_frame;
	/* The instructions so far have loaded the stack pointer. */
	bool has_switched;
	/* Where they last stored to the stack, from the stack pointer. */
	int32_t last_store;
};

static struct unwind_rule sized_rule(const struct go_context *context, int32_t size)
{
	return (struct unwind_rule){
		.kind = UNWIND_OFFSET,
		.base = UNWIND_SP,
		.offset = size + 8,
		.saved_bp = context->has_frame && size ? SAVED_BP : 0,
		.flags = UNWIND_BX_LOST |
			 (context->role == GO_INJECTED ? UNWIND_CALLER_INTERRUPTED : 0),
	};
}

/*
 * Since Go 1.21 a frame starts with `push bp`. Before, and in some assembly, the stack pointer
 * moves first and bp is stored next; that one instruction is taken off @run and gets its rule.
 */
static void read_prologue(struct go_context *context, struct go_stack_size *run)
{
	struct code_file *file = context->file;
	struct instruction first;

	if (run->bytes == 8 &&
	    cursor_peek(file->bytes_at(file, run->range.start - 1), 0, 1) == PUSH_BP) {
		context->has_frame = true;
	} else if (instruction_decode(file, run->range.start, &first) &&
		   first.kind == INSTRUCTION_STORE && first.source == UNWIND_BP &&
		   first.destination == UNWIND_SP && first.offset == run->bytes - 8) {
		file->add_rule(file, first.range, sized_rule(context, run->bytes));
		run->range.start = first.range.end;
		context->has_frame = true;
	}
}

/* A frame's last instructions run on its own stack again, with bp already restored. */
static bool ends_frame(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_RETURN ||
	       (instruction->kind == INSTRUCTION_COPY && instruction->destination == UNWIND_SP &&
		instruction->source == UNWIND_SP && instruction->offset > 0);
}

static struct unwind_rule switched_rule(const struct go_context *context, int32_t size,
					const struct instruction *instruction)
{
	struct unwind_rule rule = sized_rule(context, size);

	if (context->role == GO_LEAVES_GOROUTINE ||
	    (context->role == GO_SYSTEM_STACK && !context->has_frame))
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (ends_frame(instruction) || (context->has_frame && !size))
		return rule;
	rule.flags |= UNWIND_SWITCHES_STACK;
	/* Not by bp: a callback may move the goroutine's stack, and C's copy of bp goes stale. */
	if (context->role == GO_CALLS_C && instruction->kind == INSTRUCTION_CALL) {
		rule.kind = UNWIND_GO_TO_C;
		rule.addend = (int16_t)rule.offset;
		rule.offset = context->last_store;
		return rule;
	}
	if (!context->has_frame)
		return (struct unwind_rule){ .kind = UNWIND_DEAD_END };
	rule.base = UNWIND_BP;
	rule.offset = -SAVED_BP;
	return rule;
}

static bool loads_sp(const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_COPY:
		return instruction->destination == UNWIND_SP && instruction->source != UNWIND_SP;
	case INSTRUCTION_LOAD:
	case INSTRUCTION_OTHER:
		return instruction->written & (1 << UNWIND_SP);
	default:
		return false;
	}
}

static void add_switching_run(struct go_context *context, const struct go_stack_size *run)
{
	struct instruction instruction;

	for (uint64_t address = run->range.start;
	     address < run->range.end && instruction_decode(context->file, address, &instruction);
	     address = instruction.range.end) {
		context->file->add_rule(context->file, instruction.range,
					context->has_switched ?
						switched_rule(context, run->bytes, &instruction) :
						sized_rule(context, run->bytes));
		context->has_switched |= loads_sp(&instruction);
		if (instruction.kind == INSTRUCTION_STORE && instruction.destination == UNWIND_SP)
			context->last_store = (int32_t)instruction.offset;
	}
}

void x86_add_go_rules(struct code_file *file, const struct go_code *function)
{
	struct go_context context = { file, function->role };
	bool has_grown = false;

	array_for_each(size, function->sizes) {
		struct go_stack_size run = *size;

		if (run.bytes && !has_grown)
			read_prologue(&context, &run);
		has_grown |= run.bytes > 0;
		if (function->writes_sp)
			add_switching_run(&context, &run);
		else
			file->add_rule(file, run.range, sized_rule(&context, run.bytes));
	}
}
