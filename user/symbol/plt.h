/* The stubs through which a file calls functions of other files. */
#pragma once

#include "arch/arch.h"
#include "symbol/symbol_table.h"

struct plt {
	Elf *elf;
	const struct arch *arch;
	/*
	 * stb_ds: the sections of stubs, and by GOT slot what is stored there, read at first need.
	 */
	struct plt_section *sections;
	struct plt_slot *slots;
	/* The sections of relocations that are not yet in @slots, the smallest last. */
	Elf_Scn **unread;
};

void plt_init(struct plt *plt, Elf *elf);
void plt_deinit(struct plt *plt);

/* The symbol that the stub at @address jumps to, or NULL. @symbols names the file's own ifuncs. */
const char *plt_find(struct plt *plt, const struct symbol_table *symbols, uint64_t address);
