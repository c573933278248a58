/* One unit's share of a file of split DWARF: a .dwo file, an object file, or a .dwp package. */
#pragma once

#include "binary/elf_file.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STR,
	SPLIT_STR_OFFSETS,
	SPLIT_RNGLISTS,
	SPLIT_SECTIONS,
};

/* The name of @section, such as ".debug_info.dwo". */
const char *split_section_name(enum split_section section);

bool dwarf_package_has_index(const struct elf_file *file);

/*
 * Sets @sections to the parts that belong to the unit @id, or to all that a file without an index
 * has. Returns false where the index lacks the unit. Comes after debug_sections_prepare().
 */
bool dwarf_package_find(const struct elf_file *file, uint64_t id,
			struct cursor sections[SPLIT_SECTIONS]);
