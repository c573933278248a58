/* Rules for two kinds of code that are not functions: PLTs, and returns from signal handlers. */
#include "arch/x86_64/host/frame_model.h"
#include "arch/x86_64/host/rules.h"
#include "base/memory.h"

/* push [rip + x], with which the first entry adds to what each of the others has pushed. */
#define PUSH_FROM_SLOT 0x35ff

/* Every linker's entries push a word or two, and then jump. */
void x86_add_plt_rules(struct code_file *file, struct address_range section)
{
	struct unwind_rule rule = { ENTRY_DEPTH, .kind = UNWIND_OFFSET, .base = UNWIND_SP };
	struct instruction instruction;

	if (cursor_peek(file->bytes_at(file, section.start), 0, 2) == PUSH_FROM_SLOT)
		rule.offset += 8;
	for (uint64_t address = section.start;
	     address < section.end && instruction_decode(file, address, &instruction);
	     address = instruction.range.end) {
		file->add_rule(file, instruction.range, rule);
		if (instruction.kind == INSTRUCTION_PUSH)
			rule.offset = MIN(rule.offset + 8, INT16_MAX);
		else if (instruction.kind == INSTRUCTION_JUMP ||
			 instruction.kind == INSTRUCTION_JUMP_BY_SLOT)
			rule.offset = ENTRY_DEPTH;
	}
}

void x86_add_signal_rules(struct code_file *file, struct address_range gap)
{
	/* mov rax, SYS_rt_sigreturn; syscall */
	static const uint8_t stub[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	const struct unwind_rule rule = {
		.kind = UNWIND_SIGNAL,
		.base = UNWIND_SP,
		.flags = UNWIND_SWITCHES_STACK,
	};
	const uint8_t *first = file->bytes_at(file, gap.start).next;
	const uint8_t *end = first + (gap.end - gap.start);

	for (const uint8_t *found = first; (found = memmem(found, end - found, stub, sizeof(stub)));
	     found += sizeof(stub)) {
		uint64_t start = gap.start + (found - first);

		/* As a return address, its start is looked up one byte early. */
		file->add_rule(file, (struct address_range){ start - 1, start + sizeof(stub) },
			       rule);
	}
}
