/*
 * Instructions, reduced to how they form addresses. With these a runtime's exported functions tell
 * where its private variables and functions are, also in a stripped file.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

#define DATA_REGISTERS 32
#define DATA_NO_REGISTER DATA_REGISTERS

/* In each, "sum" is base + index + offset, and the thread pointer if @adds_thread_pointer. */
enum data_operation_kind {
	DATA_OTHER,
	/* destination = sum */
	DATA_SUM,
	/* destination = *sum, of any size */
	DATA_LOAD,
	/* destination += *sum */
	DATA_ADD_LOADED,
	/* Any other use of *sum. */
	DATA_ACCESS,
	/* destination >>= offset */
	DATA_SHIFT,
	/* The offset is the target, or 0 where that is not fixed. */
	DATA_CALL,
	DATA_JUMP,
	DATA_RETURN,
};

struct data_operation {
	enum data_operation_kind kind;
	/* One that counts from the instruction is given as a link-time address. */
	int64_t offset;
	uint8_t length;
	uint8_t destination, base, index;
	bool adds_thread_pointer;
};

struct data_flow_arch {
	/* False where @code starts with no instruction. */
	bool (*decode)(struct cursor code, uint64_t address, struct data_operation *operation);
	uint8_t argument_register, result_register;
	/* No one instruction has a variable's address: an earlier one puts its page in a register.
	 */
	bool addresses_by_page;

	/* The relocations of a GOT slot, for TLS_INITIAL_EXEC, TLS_DYNAMIC and TLS_DESCRIPTOR. */
	uint32_t tls_offset_relocation, tls_module_relocation, tls_descriptor_relocation;
	/* From the thread pointer to the program's own thread-local variables. */
	int64_t (*program_tls_offset)(const GElf_Phdr *segment);
	/* From the thread pointer to the address of the DTV. */
	int8_t glibc_vector_offset, musl_vector_offset;
};
