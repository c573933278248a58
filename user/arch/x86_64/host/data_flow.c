#include "arch/x86_64/host/data_flow.h"

#include "arch/x86_64/encoding.h"

#define OPERAND_SIZE_PREFIX 0x66
#define FS_PREFIX 0x64
#define RAX 0
#define RDI 7

enum opcode {
	ADD_TO_OPERAND = 0x01,
	ADD_TO_REGISTER = 0x03,
	ARITHMETIC = 0x81,
	SHORT_ARITHMETIC = 0x83,
	MOVE_TO_OPERAND = 0x89,
	MOVE_TO_REGISTER = 0x8b,
	LOAD_ADDRESS = 0x8d,
	SHIFT_BYTE = 0xc0,
	SHIFT = 0xc1,
	RETURN = 0xc3,
	MOVE_IMMEDIATE = 0xc7,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	INDIRECT = 0xff,
	/* After 0f. */
	LONG_NOP = 0x1f,
	EXTEND_BYTE = 0xb6,
	EXTEND_WORD = 0xb7,
};

/* What ModRM's register field makes of an opcode. */
enum extension {
	EXTENSION_ADD = 0,
	EXTENSION_CALL = 2,
	EXTENSION_JUMP = 4,
	EXTENSION_SHIFT_RIGHT = 5,
};

/* The linker pads the sequences that it rewrites with operand-size prefixes. */
static bool has_fs_prefix(struct cursor code)
{
	uint8_t byte;

	while ((byte = cursor_read(&code, 1)) == OPERAND_SIZE_PREFIX)
		;
	return byte == FS_PREFIX;
}

static enum data_operation_kind kind_with_memory(const struct x86_encoding *encoding)
{
	if (encoding->scheme != X86_LEGACY || encoding->map > X86_MAP_0F)
		return DATA_ACCESS;
	if (encoding->map == X86_MAP_0F) {
		if (encoding->opcode == EXTEND_BYTE || encoding->opcode == EXTEND_WORD)
			return DATA_LOAD;
		return encoding->opcode == LONG_NOP ? DATA_OTHER : DATA_ACCESS;
	}
	switch (encoding->opcode) {
	case LOAD_ADDRESS:
		return DATA_SUM;
	case MOVE_TO_REGISTER:
		return DATA_LOAD;
	case ADD_TO_REGISTER:
		return DATA_ADD_LOADED;
	default:
		return DATA_ACCESS;
	}
}

static uint8_t register_number(uint8_t number)
{
	return number < DATA_REGISTERS ? number : DATA_NO_REGISTER;
}

static void take_memory_operand(const struct x86_encoding *encoding, uint64_t next,
				struct data_operation *operation)
{
	operation->kind = kind_with_memory(encoding);
	operation->destination = encoding->reg;
	operation->base = register_number(encoding->base);
	operation->index = register_number(encoding->index);
	operation->offset = encoding->displacement + (encoding->base == X86_RIP ? next : 0);

	/* The thread pointer points to itself. */
	if (!operation->adds_thread_pointer || operation->offset ||
	    operation->base != DATA_NO_REGISTER || operation->index != DATA_NO_REGISTER)
		return;
	if (operation->kind == DATA_ADD_LOADED)
		operation->base = operation->destination;
	operation->kind = DATA_SUM;
}

static void set_sum(struct data_operation *operation, uint8_t destination, uint8_t base,
		    uint8_t index)
{
	operation->kind = DATA_SUM;
	operation->destination = destination;
	operation->base = base;
	operation->index = index;
}

static void take_register_operands(const struct x86_encoding *encoding, uint64_t next,
				   struct data_operation *operation)
{
	uint8_t reg = encoding->reg, rm = encoding->rm;

	operation->offset = encoding->immediate;
	switch (encoding->opcode) {
	case ADD_TO_OPERAND:
		return set_sum(operation, rm, rm, reg);
	case MOVE_TO_OPERAND:
		return set_sum(operation, rm, reg, DATA_NO_REGISTER);
	case MOVE_IMMEDIATE:
		return set_sum(operation, rm, DATA_NO_REGISTER, DATA_NO_REGISTER);
	case ARITHMETIC:
	case SHORT_ARITHMETIC:
		if (reg == EXTENSION_ADD)
			set_sum(operation, rm, rm, DATA_NO_REGISTER);
		return;
	case SHIFT_BYTE:
	case SHIFT:
		operation->kind = reg == EXTENSION_SHIFT_RIGHT ? DATA_SHIFT : DATA_OTHER;
		operation->destination = rm;
		return;
	case RETURN:
		operation->kind = DATA_RETURN;
		return;
	case CALL:
	case JUMP:
	case SHORT_JUMP:
		operation->kind = encoding->opcode == CALL ? DATA_CALL : DATA_JUMP;
		operation->offset = next + encoding->immediate;
		return;
	default:
		return;
	}
}

static bool decode(struct cursor code, uint64_t address, struct data_operation *operation)
{
	struct x86_encoding encoding;

	if (!x86_encoding_read(code, &encoding))
		return false;

	bool is_plain = encoding.scheme == X86_LEGACY && encoding.map == X86_MAP_ONE_BYTE;

	*operation = (struct data_operation){ .length = encoding.length,
					      .destination = DATA_NO_REGISTER,
					      .base = DATA_NO_REGISTER,
					      .index = DATA_NO_REGISTER,
					      .adds_thread_pointer = has_fs_prefix(code) };
	if (is_plain && encoding.opcode == INDIRECT &&
	    (encoding.reg == EXTENSION_CALL || encoding.reg == EXTENSION_JUMP))
		operation->kind = encoding.reg == EXTENSION_CALL ? DATA_CALL : DATA_JUMP;
	else if (encoding.has_memory)
		take_memory_operand(&encoding, address + encoding.length, operation);
	else if (is_plain)
		take_register_operands(&encoding, address + encoding.length, operation);
	return true;
}

/* They end at the thread pointer, and start as their segment is aligned. */
static int64_t program_tls_offset(const GElf_Phdr *segment)
{
	uint64_t padding = -(segment->p_vaddr + segment->p_memsz) % (segment->p_align ?: 1);

	return -(segment->p_memsz + padding);
}

const struct data_flow_arch x86_data_flow = {
	.decode = decode,
	.argument_register = RDI,
	.result_register = RAX,
	.tls_offset_relocation = R_X86_64_TPOFF64,
	.tls_module_relocation = R_X86_64_DTPMOD64,
	.tls_descriptor_relocation = R_X86_64_TLSDESC,
	.program_tls_offset = program_tls_offset,
	.glibc_vector_offset = 8,
	.musl_vector_offset = 8,
};
