/* An ELF file in memory that has some sections, or parts of them, for libdw to read. */
#pragma once

#include "binary/elf_file.h"

#define MOST_VIEWED_SECTIONS 12

/* The names are those of DWARF. The @sections are not copied. NULL if libelf refuses it. */
struct elf_file *section_view_create(const char *const *names, const struct cursor *sections,
				     size_t count);
