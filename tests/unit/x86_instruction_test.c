/* Holds the decoder of the flow analysis against Zydis. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>
#include <fcntl.h>

#include "arch/x86_64/host/instruction.h"
#include "base/containers.h"
#include "binary/eh_frame.h"

struct oracle {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct some_bytes {
	struct code_file file;
	struct cursor bytes;
};

static struct cursor bytes_at(const struct code_file *file, UNUSED uint64_t address)
{
	return ((const struct some_bytes *)file)->bytes;
}

static bool decode(struct cursor bytes, struct instruction *instruction)
{
	return instruction_decode(&(struct some_bytes){ { bytes_at }, bytes }.file, 0, instruction);
}

static bool ask(struct cursor bytes, struct oracle *oracle)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* It also knows the Xeon Phi's instructions, and the kernel's. */
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.next, bytes.left,
						   &oracle->decoded, oracle->operands)) &&
	       oracle->decoded.mnemonic != ZYDIS_MNEMONIC_JKZD &&
	       oracle->decoded.mnemonic != ZYDIS_MNEMONIC_JKNZD &&
	       oracle->decoded.mnemonic != ZYDIS_MNEMONIC_VMREAD;
}

static unsigned int written_by(const struct oracle *oracle)
{
	static const ZydisRegister by_dwarf_number[] = {
		ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
		ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
	};
	unsigned int written = 0;

	for (size_t i = 0; i < oracle->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &oracle->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		ZydisRegister name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								      operand->reg.value);

		for (unsigned int number = 0; number < UNWIND_REGISTERS; number++)
			if (name ==
			    (number < 8 ? by_dwarf_number[number] : ZYDIS_REGISTER_RAX + number))
				written |= 1U << number;
	}
	return written;
}

static void assert_same(const struct oracle *oracle, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &oracle->decoded;
	enum instruction_kind kind = instruction->kind;

	if (instruction->range.end != decoded->length)
		fail_msg("%s has %d bytes, not %lu", ZydisMnemonicGetString(decoded->mnemonic),
			 decoded->length, instruction->range.end);
	assert_int_equal(instruction->target,
			 decoded->raw.imm[0].is_relative ?
				 decoded->length + decoded->raw.imm[0].value.s :
				 0);
	assert_int_equal(kind == INSTRUCTION_CALL, decoded->mnemonic == ZYDIS_MNEMONIC_CALL);
	assert_int_equal(kind == INSTRUCTION_RETURN, decoded->mnemonic == ZYDIS_MNEMONIC_RET);
}

static void real_code_writes_the_registers_that_zydis_says(UNUSED void **state)
{
	static const char *const names[] = { "libc.so.6", "libmvec.so.1", "libcrypto.so.3" };

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = xasprintf("/usr/lib/x86_64-linux-gnu/%s", names[i]);
		AUTO_CLOSE int fd = open(path, O_RDONLY);
		Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		AUTO_ARRFREE struct address_range *functions = eh_frame_functions(elf);
		struct instruction instruction;
		struct load_image image;
		struct oracle oracle;
		size_t checked = 0;

		load_image_init(&image, elf);
		array_for_each(function, functions) {
			for (uint64_t at = function->start; at < function->end;
			     at += oracle.decoded.length, checked++) {
				struct cursor bytes = load_image_at(&image, at);

				/* The entry for a signal's return starts within padding. */
				if (!cursor_peek(bytes, 0, 1) && at == function->start)
					break;
				assert_true(ask(bytes, &oracle));
				if (!decode(bytes, &instruction))
					fail_msg("%s+%#lx is not decoded", names[i], at);
				assert_same(&oracle, &instruction);

				unsigned int written = written_by(&oracle);

				/* Zydis leaves out a system call's result. */
				if (instruction.kind != INSTRUCTION_CALL &&
				    instruction.kind != INSTRUCTION_RETURN &&
				    instruction.kind != INSTRUCTION_SYSCALL &&
				    instruction.written != written)
					fail_msg("%s+%#lx writes %#x, not %#x", names[i], at,
						 written, instruction.written);
			}
		}
		assert_true(checked > 20000);
		load_image_deinit(&image);
		elf_end(elf);
	}
}

static void random_bytes_have_the_lengths_that_zydis_says(UNUSED void **state)
{
	static const uint8_t starts[] = { 0x0f, 0x48, 0x62, 0x66, 0xc4, 0xc5, 0xf3 };
	unsigned int seed = 1, checked = 0;

	for (size_t round = 0; round < 300000; round++) {
		uint8_t bytes[LONGEST_INSTRUCTION];
		struct cursor code = { bytes, 1 + rand_r(&seed) % sizeof(bytes) };
		struct instruction instruction;
		struct oracle oracle;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = i < round % 3 ? starts[rand_r(&seed) % sizeof(starts)] :
						   rand_r(&seed);
		if (decode(code, &instruction) && ask(code, &oracle)) {
			assert_same(&oracle, &instruction);
			checked++;
		}
	}
	assert_true(checked > 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_code_writes_the_registers_that_zydis_says),
		cmocka_unit_test(random_bytes_have_the_lengths_that_zydis_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
