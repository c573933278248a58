/* A program's functions under names that tell each entry of its .symtab from the others. */
#pragma once

#include "binary/elf_file.h"

struct linker_symbol {
	uint64_t start, size;
	/* Borrowed from the file. */
	const char *name;
	/* Among the local symbols of that name, by address and from 1. It is 0 for a global one. */
	uint32_t ordinal;
	bool is_local, is_function;
};

/* An stb_ds array. */
struct linker_symbol *linker_symbols_read(const struct elf_file *file);

/* NULL where no function holds @address. */
const struct linker_symbol *linker_symbols_find(const struct linker_symbol *symbols,
						uint64_t address);
