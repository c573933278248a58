/* A position-independent file may hold its pointers to itself only in relocations. */
#pragma once

#include "binary/load_image.h"

/* Borrows from the Elf. */
struct relative_relocations {
	Elf_Data *table;
	uint32_t type;
};

/* @elf is of an architecture that arch_of_elf() knows. */
struct relative_relocations relative_relocations_of(Elf *elf);

/* Reads the first from *@index on, and moves that past it. False at the end. */
bool relative_relocations_next(const struct relative_relocations *relocations, int *index,
			       GElf_Rela *relocation);
