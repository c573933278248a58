/* One x86-64 instruction, reduced to what it does to a frame and to the flow of control. */
#pragma once

#include "arch/host.h"

#define NO_REGISTER UNWIND_REGISTERS

enum instruction_kind {
	/* Goes on to the next one, and at most overwrites registers. */
	INSTRUCTION_OTHER,
	INSTRUCTION_PADDING,
	INSTRUCTION_SYSCALL,
	/* destination = 0 */
	INSTRUCTION_CLEAR,
	/* destination = source + offset */
	INSTRUCTION_COPY,
	/* destination = *(source + offset) */
	INSTRUCTION_LOAD,
	/* *(destination + offset) = source */
	INSTRUCTION_STORE,
	/* Rounds the stack pointer down. */
	INSTRUCTION_ALIGN,
	INSTRUCTION_PUSH,
	INSTRUCTION_POP,
	INSTRUCTION_LEAVE,
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_BRANCH,
	INSTRUCTION_JUMP,
	/* Through a pointer at a fixed address, as to another file. */
	INSTRUCTION_JUMP_BY_SLOT,
	INSTRUCTION_JUMP_COMPUTED,
	INSTRUCTION_TRAP,
};

struct instruction {
	enum instruction_kind kind;
	struct address_range range;
	/* Of a direct call or jump; else 0. */
	uint64_t target;
	int64_t offset;
	/* An enum unwind_register, or NO_REGISTER for any other operand. */
	uint8_t destination;
	uint8_t source;
	/* A bit for each register that changes, leaving aside what a call or a return does. */
	uint16_t written;
};

/* False where the bytes are no instruction of user code. */
bool instruction_decode(const struct code_file *file, uint64_t address,
			struct instruction *instruction);
