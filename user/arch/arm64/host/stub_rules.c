/* Rules for two kinds of code that are not functions: PLTs, and returns from signal handlers. */
#include "arch/arm64/host/rules.h"

/* mov x8, SYS_rt_sigreturn; svc 0 */
#define SIGNAL_RETURN ((uint64_t)ARM64_SVC << 32 | 0xd2801168)

/* No stub changes the link register. Those that call the dynamic linker push two words first. */
void arm64_add_plt_rules(struct code_file *file, struct address_range section)
{
	int32_t depth = 0;

	for (uint64_t at = section.start; at < section.end; at += ARM64_INSTRUCTION_BYTES) {
		struct arm64_instruction instruction = instruction_at(file, at);

		add_instruction_rule(file, at, leaf_rule(depth));
		if (instruction.kind == ARM64_JUMP)
			depth = 0;
		else if (instruction.base == UNWIND_SP)
			depth = -instruction.write_back;
	}
}

/* The vDSO has the one that glibc and Go use, and no call frame information. */
void arm64_add_signal_rules(struct code_file *file, struct address_range gap)
{
	const struct unwind_rule rule = {
		.kind = UNWIND_SIGNAL,
		.base = UNWIND_SP,
		.flags = UNWIND_SWITCHES_STACK,
	};
	struct cursor code = file->bytes_at(file, gap.start);

	for (uint64_t at = gap.start; at < gap.end; at += ARM64_INSTRUCTION_BYTES) {
		/* As a return address, its start is looked up one byte early. */
		if (cursor_peek(code, at - gap.start, sizeof(uint64_t)) == SIGNAL_RETURN)
			file->add_rule(file,
				       (struct address_range){ at - 1, at + sizeof(uint64_t) },
				       rule);
	}
}
