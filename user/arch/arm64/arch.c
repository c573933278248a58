#include "arch/arm64/arch.h"

#include "arch/arm64/instruction.h"

#define STUB_SIZE 16
/* The registers that the ABI leaves to linkers. */
#define SLOT_REGISTER 16
#define TARGET_REGISTER 17
/* The stub that calls the dynamic linker has 32 bytes, whatever the size of the others. */
#define LONGEST_STUB 32
/* Where only the presence of a slot matters. */
#define SOME_ADDRESS (1ULL << 40)

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t plt_slot(struct cursor code, uint64_t address)
{
	struct arm64_instruction page = arm64_decode(code, address);
	struct arm64_instruction load = arm64_decode(cursor_at(code, ARM64_INSTRUCTION_BYTES), 0);

	if (address % ARM64_INSTRUCTION_BYTES || page.kind != ARM64_SUM ||
	    page.base != ARM64_NO_REGISTER || page.destination != SLOT_REGISTER ||
	    load.kind != ARM64_LOAD || load.base != SLOT_REGISTER ||
	    load.destination != TARGET_REGISTER)
		return 0;
	return (uint64_t)page.offset + load.offset;
}

/* stp x16, x30, [sp, -16]!, perhaps after a landing pad. */
static size_t plt_header_size(struct cursor section)
{
	for (size_t i = 0; i < 2; i++) {
		if (arm64_decode(cursor_at(section, i * ARM64_INSTRUCTION_BYTES), 0).write_back)
			return LONGEST_STUB;
	}
	return 0;
}

/* With branch protection a stub has 24 bytes: its load and the next one's are that far apart. */
static size_t plt_stub_size(struct cursor stubs)
{
	size_t first = plt_slot(stubs, SOME_ADDRESS) ? 0 : ARM64_INSTRUCTION_BYTES;

	for (size_t size = STUB_SIZE; size < LONGEST_STUB; size += ARM64_INSTRUCTION_BYTES) {
		if (size == stubs.left || plt_slot(cursor_at(stubs, first + size), SOME_ADDRESS))
			return size;
	}
	return STUB_SIZE;
}

static size_t go_frame_start(struct cursor prologue)
{
	return prologue.left < ARM64_INSTRUCTION_BYTES ? 0 :
							 prologue.left - ARM64_INSTRUCTION_BYTES;
}

const struct arch arch_arm64 = {
	.machine = EM_AARCH64,
	.relative_relocation = R_AARCH64_RELATIVE,
	.ifunc_relocation = R_AARCH64_IRELATIVE,
	.plt_relocation = R_AARCH64_JUMP_SLOT,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.plt_header_size = plt_header_size,
	.plt_stub_size = plt_stub_size,
	.plt_slot = plt_slot,
	.go_frame_start = go_frame_start,
	.disassemble = arm64_disassemble,
};
