/*
 * Names from compressed DWARF, a compilation unit at a time. Nearly every stack passes through a
 * few units of the C library, all of whose DWARF takes more memory than the rest of a recording.
 */
#pragma once

#include "symbol/dwarf_names.h"

struct lone_units;

/* As dwarf_names_create(). NULL where the file's units cannot be read alone. */
struct lone_units *lone_units_create(struct elf_file *file, const char *path,
				     const char *program_path, const struct debug_search *search);
void lone_units_destroy(struct lone_units *units);

/* As dwarf_names_find(). Returns false where the answer takes all of the DWARF, or soon will. */
bool lone_units_find(struct lone_units *units, uint64_t address, struct source_frame **frames);
