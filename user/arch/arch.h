/*
 * What it takes to read a file of one architecture. Every build has all of these, so that a file
 * is symbolized and disassembled on a machine of any kind. arch/host.h has what recording needs.
 */
#pragma once

#include <libelf.h>

#include "base/cursor.h"

/* Of any architecture. */
#define LONGEST_INSTRUCTION 15

struct decoded_instruction {
	/* Of a direct call or jump; else 0. */
	uint64_t target;
	uint8_t size;
	char text[119];
};

struct arch {
	/* ELF's numbers for it, and for its dynamic relocations. */
	uint16_t machine;
	uint32_t relative_relocation, ifunc_relocation, plt_relocation, got_relocation;

	/* Of what precedes a PLT section's stubs. NULL where that is as long as a stub. */
	size_t (*plt_header_size)(struct cursor section);
	/* Of each stub in a PLT section. The section's own sh_entsize is often 0. */
	size_t (*plt_stub_size)(struct cursor section);
	/* The GOT slot through which @code jumps, if it starts with such a jump; else 0. */
	uint64_t (*plt_slot)(struct cursor code, uint64_t address);

	/* The offset of the instruction with which Go's @prologue ends by making a frame; else 0.
	 */
	size_t (*go_frame_start)(struct cursor prologue);

	/*
	 * An stb_ds array of the instructions that start in the first @length bytes of @code,
	 * without a gap: a byte that starts none is "(bad)".
	 */
	struct decoded_instruction *(*disassemble)(struct cursor code, size_t length,
						   uint64_t address);
};

/* Both return NULL for an architecture that has no folder here. */
const struct arch *arch_of_machine(uint16_t machine);
const struct arch *arch_of_elf(Elf *elf);
