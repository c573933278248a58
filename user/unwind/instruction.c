#include "unwind/instruction.h"

#include <Zydis/Zydis.h>

static uint8_t full_register(ZydisRegister name)
{
	/* Zydis follows the order of the machine code. */
	static const uint8_t first_eight[] = { UNWIND_AX, UNWIND_CX, UNWIND_DX, UNWIND_BX,
					       UNWIND_SP, UNWIND_BP, UNWIND_SI, UNWIND_DI };

	if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	return name < ZYDIS_REGISTER_R8 ? first_eight[name - ZYDIS_REGISTER_RAX] :
					  name - ZYDIS_REGISTER_RAX;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? full_register(operand->reg.value) :
							      NO_REGISTER;
}

static uint8_t enclosing_register_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NO_REGISTER;
	return full_register(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
}

/* Of an address that is only a register and a constant. */
static uint8_t base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return NO_REGISTER;
	return full_register(operand->mem.base);
}

static enum instruction_kind read_move(const ZydisDecodedOperand *operands,
				       struct instruction *instruction)
{
	if (base_of(&operands[0]) != NO_REGISTER) {
		instruction->destination = base_of(&operands[0]);
		instruction->offset = operands[0].mem.disp.value;
		return INSTRUCTION_STORE;
	}
	if (base_of(&operands[1]) != NO_REGISTER) {
		instruction->source = base_of(&operands[1]);
		instruction->offset = operands[1].mem.disp.value;
		return INSTRUCTION_LOAD;
	}
	return INSTRUCTION_COPY;
}

static enum instruction_kind read_addition(const ZydisDecodedOperand *amount, int sign,
					   struct instruction *instruction)
{
	if (amount->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return INSTRUCTION_OTHER;
	instruction->source = instruction->destination;
	instruction->offset = sign * amount->imm.value.s;
	return INSTRUCTION_COPY;
}

static enum instruction_kind jump_kind(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return INSTRUCTION_JUMP;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
		return INSTRUCTION_JUMP_BY_SLOT;
	return INSTRUCTION_JUMP_COMPUTED;
}

static enum instruction_kind classify(const ZydisDecodedInstruction *decoded,
				      const ZydisDecodedOperand *operands,
				      struct instruction *instruction)
{
	bool is_full_width = decoded->operand_width == 64;

	/* gcc aligns to 256 bytes by clearing the lowest byte. */
	if ((instruction->written & (1 << UNWIND_SP)) && decoded->operand_width == 8)
		return INSTRUCTION_ALIGN;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_PADDING;
	case ZYDIS_MNEMONIC_SYSCALL:
		instruction->written |= 1 << UNWIND_AX;
		return INSTRUCTION_SYSCALL;
	case ZYDIS_MNEMONIC_XOR:
		instruction->destination = enclosing_register_of(&operands[0]);
		return instruction->destination == enclosing_register_of(&operands[1]) ?
			       INSTRUCTION_CLEAR :
			       INSTRUCTION_OTHER;
	case ZYDIS_MNEMONIC_MOV:
		return read_move(operands, instruction);
	case ZYDIS_MNEMONIC_LEA:
		instruction->source = base_of(&operands[1]);
		instruction->offset = operands[1].mem.disp.value;
		return INSTRUCTION_COPY;
	case ZYDIS_MNEMONIC_ADD:
		return read_addition(&operands[1], 1, instruction);
	case ZYDIS_MNEMONIC_SUB:
		return read_addition(&operands[1], -1, instruction);
	case ZYDIS_MNEMONIC_AND:
		return instruction->destination == UNWIND_SP ? INSTRUCTION_ALIGN :
							       INSTRUCTION_OTHER;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		instruction->source =
			decoded->operand_count_visible ? instruction->destination : NO_REGISTER;
		return is_full_width ? INSTRUCTION_PUSH : INSTRUCTION_OTHER;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		return is_full_width && instruction->destination != UNWIND_SP ? INSTRUCTION_POP :
										INSTRUCTION_OTHER;
	case ZYDIS_MNEMONIC_LEAVE:
		return INSTRUCTION_LEAVE;
	case ZYDIS_MNEMONIC_CALL:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		return jump_kind(&operands[0]);
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSTRUCTION_TRAP;
	default:
		return instruction->target ? INSTRUCTION_BRANCH : INSTRUCTION_OTHER;
	}
}

/* What only tables and zeros between functions decode to. */
static bool is_data(const ZydisDecodedInstruction *decoded, struct cursor bytes)
{
	return !cursor_peek(bytes, 0, 2) || decoded->meta.category == ZYDIS_CATEGORY_IO ||
	       decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

bool instruction_decode(const struct load_image *image, uint64_t address,
			struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct cursor bytes = load_image_at(image, address);
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (bytes.failed ||
	    ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&decoder, bytes.next, bytes.left, &decoded, operands)) ||
	    (decoded.length > 1 && is_data(&decoded, bytes)))
		return false;
	*instruction = (struct instruction){
		.range = { address, address + decoded.length },
		.destination =
			decoded.operand_count_visible > 0 ? register_of(&operands[0]) : NO_REGISTER,
		.source =
			decoded.operand_count_visible > 1 ? register_of(&operands[1]) : NO_REGISTER,
	};
	for (size_t i = 0; i < decoded.operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			instruction->written |=
				(uint16_t)(1U << enclosing_register_of(&operands[i]));
	if (decoded.raw.imm[0].is_relative)
		instruction->target = instruction->range.end + decoded.raw.imm[0].value.s;
	instruction->kind = classify(&decoded, operands, instruction);
	return true;
}
