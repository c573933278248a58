#include "arch/arm64/host/data_flow.h"

#include "arch/arm64/instruction.h"

#define X0 0
/* Two words at the thread pointer are the C library's. */
#define CONTROL_BLOCK_BYTES 16

_Static_assert(ARM64_NO_REGISTER == DATA_NO_REGISTER, "registers are passed on as they are");

static enum data_operation_kind kind_of(const struct arm64_instruction *instruction)
{
	static const enum data_operation_kind kinds[ARM64_TRAP + 1] = {
		[ARM64_SUM] = DATA_SUM,
		/* It follows a move that has left those bits 0. */
		[ARM64_MOVE_KEEPING] = DATA_SUM,
		[ARM64_READ_THREAD_POINTER] = DATA_SUM,
		[ARM64_SHIFT] = DATA_SHIFT,
		[ARM64_LOAD] = DATA_LOAD,
		[ARM64_STORE] = DATA_ACCESS,
		[ARM64_CALL] = DATA_CALL,
		[ARM64_JUMP] = DATA_JUMP,
		[ARM64_RETURN] = DATA_RETURN,
	};

	return kinds[instruction->kind];
}

static bool decode(struct cursor code, uint64_t address, struct data_operation *operation)
{
	struct arm64_instruction instruction = arm64_decode(code, address);

	*operation = (struct data_operation){
		.kind = kind_of(&instruction),
		.offset = instruction.offset,
		.length = ARM64_INSTRUCTION_BYTES,
		.destination = instruction.destination,
		.base = instruction.kind == ARM64_MOVE_KEEPING ? instruction.destination :
								 instruction.base,
		.index = instruction.index,
		.adds_thread_pointer = instruction.kind == ARM64_READ_THREAD_POINTER,
	};
	return code.left >= ARM64_INSTRUCTION_BYTES;
}

/* They follow those, as their segment is aligned. */
static int64_t program_tls_offset(const GElf_Phdr *segment)
{
	return CONTROL_BLOCK_BYTES +
	       (segment->p_vaddr - CONTROL_BLOCK_BYTES) % (segment->p_align ?: 1);
}

const struct data_flow_arch arm64_data_flow = {
	.decode = decode,
	.argument_register = X0,
	.result_register = X0,
	.addresses_by_page = true,
	.tls_offset_relocation = R_AARCH64_TLS_TPREL,
	.tls_module_relocation = R_AARCH64_TLS_DTPMOD,
	.tls_descriptor_relocation = R_AARCH64_TLSDESC,
	.program_tls_offset = program_tls_offset,
	.glibc_vector_offset = 0,
	.musl_vector_offset = -8,
};
