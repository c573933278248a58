/*
 * The fields and the length of one x86-64 instruction, without its meaning. No library that has a
 * static archive and a small footprint finds the length of every AVX-512 instruction.
 */
#pragma once

#include "base/cursor.h"

/* Registers have the numbers of the machine code, in which these two do not occur. */
#define X86_NO_REGISTER 0xff
#define X86_RIP 0xfe

enum x86_scheme {
	X86_LEGACY,
	/* And AMD's XOP, whose maps start at 8. */
	X86_VEX,
	X86_EVEX,
};

enum x86_map {
	X86_MAP_ONE_BYTE,
	X86_MAP_0F,
	X86_MAP_0F38,
	X86_MAP_0F3A,
};

/* The prefix that is part of an opcode. */
enum x86_opcode_prefix {
	X86_NO_PREFIX,
	X86_66,
	X86_F3,
	X86_F2,
};

struct x86_encoding {
	int64_t immediate;
	int32_t displacement;
	uint8_t length, scheme, map, prefix, opcode, modrm;
	/* Of operands that have no size of their own, in bytes: 2, 4 or 8. */
	uint8_t operand_size;
	bool has_rex, has_memory;
	/* With a segment, or an address of 32 bits. */
	bool has_address_prefix;
	/* ModRM's two fields, from 0 to 15. Without ModRM, @rm is the opcode's own register. */
	uint8_t reg, rm;
	/* With @has_memory. */
	uint8_t base, index;
	/* VEX's further operand. */
	uint8_t vvvv;
};

/* False where the bytes have the form of no instruction. The opcode may still be unassigned. */
bool x86_encoding_read(struct cursor code, struct x86_encoding *encoding);
