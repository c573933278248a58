/* The source files of static functions that share a name, as a symbol table gives them. */
#pragma once

#include "binary/elf_file.h"

struct static_function {
	uint64_t start, size;
	const char *source;
	uint32_t name;
};

/* Returns an stb_ds array, which borrows from @file. That may be NULL. */
struct static_function *static_functions_read(const struct elf_file *file);

/* Of the function that holds @address, or NULL where it has no such namesake. */
const char *static_functions_source(const struct static_function *functions, uint64_t address);
