/* x86-64 machine code as text, in Intel's syntax. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LONGEST_INSTRUCTION 15

struct decoded_instruction {
	/* Of a direct call or jump; else 0. */
	uint64_t target;
	uint8_t size;
	char text[119];
};

/*
 * An stb_ds array of the instructions that start in the first @length of @size bytes, without a
 * gap: a byte that starts none is "(bad)".
 */
struct decoded_instruction *disassemble(const uint8_t *code, size_t size, size_t length,
					uint64_t address);
