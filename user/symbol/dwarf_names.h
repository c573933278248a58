/* Source lines and inlined calls from DWARF. A compilation unit is read when it is first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/debug_search.h"
#include "binary/elf_file.h"
#include "symbol/source_frame.h"

struct dwarf_names;

/* NULL where @file, which was found at @path, has no DWARF. All four must outlive the result. */
struct dwarf_names *dwarf_names_create(struct elf_file *file, const char *path,
				       const char *program_path, const struct debug_search *search);
/* The same for a view, which does not say where the program's @code is. */
struct dwarf_names *dwarf_names_create_in(struct elf_file *file, struct address_range code,
					  const char *path, const char *program_path,
					  const struct debug_search *search);
void dwarf_names_destroy(struct dwarf_names *names);

/*
 * Fills the empty stb_ds array @frames, outermost first, or leaves it empty. Only the first frame
 * can lack a name.
 */
void dwarf_names_find(struct dwarf_names *names, uint64_t address, struct source_frame **frames);

/* The same with discriminators, which takes a second reading of the unit's lines. */
void dwarf_names_find_discriminated(struct dwarf_names *names, uint64_t address,
				    struct source_frame **frames);

/* With dwz's file attached. */
Dwarf *dwarf_names_handle(const struct dwarf_names *names);

/* @names may be NULL. */
void dwarf_names_release_pages(const struct dwarf_names *names);
