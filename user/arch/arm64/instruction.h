/* arm64's instructions, reduced to where they lead and what they do to general registers. */
#pragma once

#include "base/cursor.h"

#define ARM64_INSTRUCTION_BYTES 4
/* Number 31 is the stack pointer here. The zero register is none. */
#define ARM64_SP 31
#define ARM64_NO_REGISTER 32

#define ARM64_NOP 0xd503201f
#define ARM64_SVC 0xd4000001

enum arm64_kind {
	/* It may write @destination. */
	ARM64_OTHER,
	/* destination = base + index + offset, also for a move or an address from the pc. */
	ARM64_SUM,
	/* destination = base - index */
	ARM64_DIFFERENCE,
	/* Replaces 16 bits of @destination with those of @offset. */
	ARM64_MOVE_KEEPING,
	/* destination = base >> offset */
	ARM64_SHIFT,
	ARM64_READ_THREAD_POINTER,
	/* Of @destination, and of @second after it, at base + index + offset. */
	ARM64_LOAD,
	ARM64_STORE,
	/* For these three, @offset is the target. It is 0 where @base holds that. */
	ARM64_CALL,
	ARM64_JUMP,
	/* A conditional jump. */
	ARM64_BRANCH,
	ARM64_RETURN,
	ARM64_SYSTEM_CALL,
	/* Also the zeroes with which linkers pad. */
	ARM64_TRAP,
};

struct arm64_instruction {
	enum arm64_kind kind;
	uint32_t word;
	int64_t offset;
	/* What a load or a store adds to @base afterwards. */
	int32_t write_back;
	uint8_t destination, second, base, index;
	/* A load or a store moves all 64 bits of each register. */
	bool is_wide;
};

/* That at the start of @code, whose address is @address. Too few bytes make a trap. */
struct arm64_instruction arm64_decode(struct cursor code, uint64_t address);
