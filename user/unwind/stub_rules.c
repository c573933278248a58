#include "unwind/stub_rules.h"

#include "base/containers.h"
#include "unwind/frame_model.h"

/* push [rip + x], with which the first entry adds to what each of the others has pushed. */
#define PUSH_FROM_SLOT 0x35ff

/* Every linker's entries push a word or two, and then jump. */
static void add_plt(struct unwind_builder *builder, const GElf_Shdr *section)
{
	struct unwind_rule rule = { ENTRY_DEPTH, .kind = UNWIND_OFFSET, .base = UNWIND_SP };
	struct cursor bytes = load_image_at(&builder->image, section->sh_addr);
	uint64_t end = section->sh_addr + MIN(section->sh_size, bytes.left);
	struct instruction instruction;

	if (unwind_builder_find(builder, section->sh_addr).kind != UNWIND_NO_RULE)
		return;
	if (cursor_peek(bytes, 0, 2) == PUSH_FROM_SLOT)
		rule.offset += 8;
	for (uint64_t address = section->sh_addr;
	     address < end && instruction_decode(&builder->image, address, &instruction);
	     address = instruction.range.end) {
		unwind_builder_add(builder, instruction.range, rule);
		if (instruction.kind == INSTRUCTION_PUSH)
			rule.offset = MIN(rule.offset + 8, INT16_MAX);
		else if (instruction.kind == INSTRUCTION_JUMP ||
			 instruction.kind == INSTRUCTION_JUMP_BY_SLOT)
			rule.offset = ENTRY_DEPTH;
	}
}

static void add_signal_returns(struct unwind_builder *builder, struct address_range gap)
{
	/* mov rax, SYS_rt_sigreturn; syscall */
	static const uint8_t stub[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	const struct unwind_rule rule = {
		.kind = UNWIND_SIGNAL,
		.base = UNWIND_SP,
		.flags = UNWIND_SWITCHES_STACK,
	};
	const uint8_t *first = load_image_at(&builder->image, gap.start).next;
	const uint8_t *end = first + (gap.end - gap.start);

	for (const uint8_t *found = first; (found = memmem(found, end - found, stub, sizeof(stub)));
	     found += sizeof(stub)) {
		uint64_t start = gap.start + (found - first);

		/* As a return address, its start is looked up one byte early. */
		unwind_builder_add(builder,
				   (struct address_range){ start - 1, start + sizeof(stub) }, rule);
	}
}

void stub_rules_add(struct unwind_builder *builder, Elf *elf)
{
	static const char *const plts[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	AUTO_ARRFREE struct address_range *gaps = unwind_builder_gaps(builder);
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(plts); i++)
		if (load_image_section(elf, plts[i], &header))
			add_plt(builder, &header);
	array_for_each(gap, gaps)
		add_signal_returns(builder, *gap);
	unwind_builder_commit(builder);
}
