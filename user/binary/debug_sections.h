/* Readies a file's DWARF sections for libdw. */
#pragma once

#include "binary/elf_file.h"

/*
 * Inflates the compressed sections that naming needs, and hides the other ones, which libdw would
 * inflate for nothing. A section that cannot be inflated is hidden too.
 */
void debug_sections_prepare(struct elf_file *file);

/* The section .debug_@name, which is inflated first if need be. Failed if it cannot be. */
struct cursor debug_section_inflate(struct elf_file *file, const char *name);

/* The section .debug_@name, in either spelling, after dwarf_begin_elf(). */
struct cursor debug_section(const struct elf_file *file, const char *name);
