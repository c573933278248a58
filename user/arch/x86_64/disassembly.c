/* By Zydis, which knows all of AVX-512. The static build has static/disassembly.c instead. */
#include <Zydis/Zydis.h>

#include "arch/x86_64/arch.h"
#include "base/containers.h"

static void init_formatter(ZydisFormatter *formatter)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

struct decoded_instruction *x86_disassemble(struct cursor code, size_t length, uint64_t address)
{
	struct decoded_instruction *decoded = NULL;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	init_formatter(&formatter);
	for (size_t at = 0; at < MIN(length, code.left); at += arrlast(decoded).size) {
		struct decoded_instruction next = { .size = 1, .text = "(bad)" };
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		ZydisDecodedInstruction instruction;

		if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.next + at, code.left - at,
							&instruction, operands))) {
			next.size = instruction.length;
			ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
							instruction.operand_count_visible,
							next.text, sizeof(next.text), address + at,
							NULL);
			if (instruction.raw.imm[0].is_relative)
				next.target =
					address + at + next.size + instruction.raw.imm[0].value.s;
		}
		arrput(decoded, next);
	}
	return decoded;
}
