#include "arch/x86_64/arch.h"

#include "base/memory.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
/* jmp [rip + disp32] */
#define JUMP_OPCODE 0x25ff
#define JUMP_OPCODE_SIZE 2
#define JUMP_SIZE 6
#define PUSH_OPCODE 0x68

static bool starts_with_jump(struct cursor code)
{
	return code.left >= JUMP_SIZE && cursor_peek(code, 0, JUMP_OPCODE_SIZE) == JUMP_OPCODE;
}

/* A short stub starts with the jump, and no push follows. */
static size_t plt_stub_size(struct cursor section)
{
	return starts_with_jump(section) && cursor_peek(section, JUMP_SIZE, 1) != PUSH_OPCODE ?
		       SHORT_STUB_SIZE :
		       STUB_SIZE;
}

static uint64_t plt_slot(struct cursor code, uint64_t address)
{
	if (!starts_with_jump(code))
		return 0;
	return address + JUMP_SIZE + (int32_t)cursor_peek(code, JUMP_OPCODE_SIZE, 4);
}

static size_t go_frame_start(struct cursor prologue)
{
	/* push %rbp, and before Go 1.21 a sub from %rsp. */
	static const struct {
		uint32_t opcode;
		size_t opcode_size, size;
	} forms[] = { { 0x55, 1, 1 }, { 0xec8348, 3, 4 }, { 0xec8148, 3, 7 } };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t offset = prologue.left - forms[i].size;

		if (prologue.left >= forms[i].size &&
		    cursor_peek(prologue, offset, forms[i].opcode_size) == forms[i].opcode)
			return offset;
	}
	return 0;
}

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.relative_relocation = R_X86_64_RELATIVE,
	.ifunc_relocation = R_X86_64_IRELATIVE,
	.plt_relocation = R_X86_64_JUMP_SLOT,
	.got_relocation = R_X86_64_GLOB_DAT,
	.plt_stub_size = plt_stub_size,
	.plt_slot = plt_slot,
	.go_frame_start = go_frame_start,
	.disassemble = x86_disassemble,
};
