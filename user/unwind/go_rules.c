#include "unwind/go_rules.h"

#include "base/memory.h"
#include "binary/go_table.h"
#include "unwind/instruction.h"

#define PUSH_BP 0x55
#define SAVED_BP (-16)

enum go_role {
	GO_ORDINARY,
	/* The first frame of a goroutine or a thread. */
	GO_OUTERMOST,
	/*
	 * Parks the goroutine, which may then run elsewhere, and starts the thread's stack afresh.
	 */
	GO_LEAVES_GOROUTINE,
	GO_SYSTEM_STACK,
	GO_CALLS_C,
	/* A signal handler makes it look as if the interrupted code had called it. */
	GO_INJECTED,
	/* The runtime's tracebacks end there, but the signal's frame lies above. */
	GO_SIGNAL_HANDLER,
	GO_SIGNAL_RETURN,
};

struct go_context {
	struct unwind_builder *builder;
	struct go_function function;
	enum go_role role;
	/* It keeps its caller's bp just below the return address. */
	bool has_frame;
	/* The instructions so far have loaded the stack pointer. */
	bool has_switched;
	/* Where they last stored to the stack, from the stack pointer. */
	int32_t last_store;
};

static enum go_role role_of(const struct go_function *function)
{
	static const struct {
		const char *name;
		enum go_role role;
	} roles[] = {
		{ "runtime.mcall", GO_LEAVES_GOROUTINE },
		{ "runtime.morestack", GO_LEAVES_GOROUTINE },
		{ "runtime.clone", GO_LEAVES_GOROUTINE },
		{ "gogo", GO_LEAVES_GOROUTINE },
		{ "runtime.systemstack", GO_SYSTEM_STACK },
		{ "runtime.asmcgocall", GO_CALLS_C },
		{ "runtime.asyncPreempt", GO_INJECTED },
		{ "runtime.sigpanic0", GO_INJECTED },
		{ "runtime.sigtramp", GO_SIGNAL_HANDLER },
		{ "runtime.sigreturn", GO_SIGNAL_RETURN },
		{ "runtime.sigreturn__sigaction", GO_SIGNAL_RETURN },
	};

	for (size_t i = 0; function->is_assembly && i < ARRAY_SIZE(roles); i++)
		if (!strcmp(function->name, roles[i].name))
			return roles[i].role;
	return function->is_top_frame ? GO_OUTERMOST : GO_ORDINARY;
}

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
static void read_prologue(struct go_context *context, struct go_run *run)
{
	const struct load_image *image = &context->builder->image;
	struct instruction first;

	if (run->value == 8 &&
	    cursor_peek(load_image_at(image, run->range.start - 1), 0, 1) == PUSH_BP) {
		context->has_frame = true;
	} else if (instruction_decode(image, run->range.start, &first) &&
		   first.kind == INSTRUCTION_STORE && first.source == UNWIND_BP &&
		   first.destination == UNWIND_SP && first.offset == run->value - 8) {
		unwind_builder_add(context->builder, first.range, sized_rule(context, run->value));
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

static void add_switching_run(struct go_context *context, const struct go_run *run)
{
	struct instruction instruction;

	for (uint64_t address = run->range.start;
	     address < run->range.end &&
	     instruction_decode(&context->builder->image, address, &instruction);
	     address = instruction.range.end) {
		unwind_builder_add(context->builder, instruction.range,
				   context->has_switched ?
					   switched_rule(context, run->value, &instruction) :
					   sized_rule(context, run->value));
		context->has_switched |= loads_sp(&instruction);
		if (instruction.kind == INSTRUCTION_STORE && instruction.destination == UNWIND_SP)
			context->last_store = (int32_t)instruction.offset;
	}
}

static void add_function(struct go_context *context, const struct go_table *table)
{
	struct go_run sizes = go_table_stack_sizes(table, &context->function);
	struct address_range whole = context->function.range;
	bool has_grown = false;

	if (context->role == GO_OUTERMOST) {
		unwind_builder_add(context->builder, whole,
				   (struct unwind_rule){ .kind = UNWIND_ENTRY });
		return;
	}
	while (go_run_next(&sizes) && sizes.range.end <= whole.end && sizes.value >= 0 &&
	       sizes.value < INT32_MAX - 8) {
		struct go_run run = sizes;

		if (run.value && !has_grown)
			read_prologue(context, &run);
		has_grown |= run.value > 0;
		if (context->function.writes_sp)
			add_switching_run(context, &run);
		else
			unwind_builder_add(context->builder, run.range,
					   sized_rule(context, run.value));
	}
}

bool go_rules_add(struct unwind_builder *builder, Elf *elf)
{
	struct go_table *table = go_table_create(elf);

	if (!table)
		return false;
	for (size_t i = 0; i < go_table_count(table); i++) {
		struct go_context context = { .builder = builder };

		if (!go_table_function(table, i, &context.function))
			continue;
		context.role = role_of(&context.function);
		/* A signal's return is left to stub_rules_add(). */
		if (context.role != GO_SIGNAL_RETURN)
			add_function(&context, table);
	}
	go_table_destroy(table);
	unwind_builder_commit(builder);
	return true;
}
