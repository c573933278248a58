/*
 * The part of a compilation unit that -gsplit-dwarf keeps out of the program. libdw reads its
 * entries, but is never told of the skeleton, since it joins the two only for a .dwo file that it
 * has opened itself. So the addresses, which stay in the program, are looked up here.
 */
#pragma once

#include <elfutils/libdw.h>

#include "binary/dwarf_package.h"

/* What the program has of the unit. */
struct skeleton {
	uint64_t id;
	uint64_t base_address;
	/* From the unit's own start in .debug_addr and, for DWARF 4, in .debug_ranges. */
	struct cursor addresses, ranges;
};

struct split_unit {
	Dwarf_Die top;

	/* The rest is private. */
	struct skeleton skeleton;
	struct cursor range_lists;
	struct elf_file *view;
	Dwarf *dwarf;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
};

/* NULL where @file lacks the unit. @file must outlive the result. */
struct split_unit *split_unit_create(const struct elf_file *file, const struct skeleton *skeleton);
void split_unit_destroy(struct split_unit *unit);

/* The code of one of the unit's entries, as an stb_ds array. */
struct address_range *split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry);
