#include "binary/dwarf_package.h"

#include <dwarf.h>

#include "binary/debug_sections.h"

#define ID_SIZE 8
#define CELL_SIZE 4
/* The standard has eight kinds of section. */
#define MOST_COLUMNS 16

/* .debug_cu_index, as in section 7.3.5 of DWARF 5. GNU's version 2 has the same layout. */
struct unit_index {
	uint64_t version, column_count, unit_count, slot_count;
	struct cursor ids, rows, columns, offsets, sizes;
};

const char *split_section_name(enum split_section section)
{
	static const char *const names[SPLIT_SECTIONS] = { ".debug_info.dwo", ".debug_abbrev.dwo",
							   ".debug_str.dwo",
							   ".debug_str_offsets.dwo",
							   ".debug_rnglists.dwo" };

	return names[section];
}

bool dwarf_package_has_index(const struct elf_file *file)
{
	return !debug_section(file, "cu_index").failed;
}

static struct unit_index read_index(struct cursor bytes)
{
	struct unit_index index;

	index.version = cursor_read(&bytes, CELL_SIZE);
	index.column_count = cursor_read(&bytes, CELL_SIZE);
	index.unit_count = cursor_read(&bytes, CELL_SIZE);
	index.slot_count = cursor_read(&bytes, CELL_SIZE);
	index.ids = bytes;
	index.rows = cursor_at(index.ids, index.slot_count * ID_SIZE);
	index.columns = cursor_at(index.rows, index.slot_count * CELL_SIZE);
	index.offsets = cursor_at(index.columns, index.column_count * CELL_SIZE);
	index.sizes = cursor_at(index.offsets, index.unit_count * index.column_count * CELL_SIZE);
	return index;
}

static uint64_t cell(struct cursor table, uint64_t number)
{
	return cursor_peek(table, number * CELL_SIZE, CELL_SIZE);
}

/* Rows count from 1, and 0 is none. */
static uint64_t find_row(const struct unit_index *index, uint64_t id)
{
	uint64_t mask = index->slot_count - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;

	for (uint64_t left = index->slot_count; left && cell(index->rows, slot); left--) {
		if (cursor_peek(index->ids, slot * ID_SIZE, ID_SIZE) == id)
			return cell(index->rows, slot);
		slot = (slot + stride) & mask;
	}
	return 0;
}

static enum split_section section_of_column(const struct unit_index *index, uint64_t column)
{
	switch (cell(index->columns, column)) {
	case DW_SECT_INFO:
		return SPLIT_INFO;
	case DW_SECT_ABBREV:
		return SPLIT_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SPLIT_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		/* Version 2 has this number for macros. */
		return index->version == 2 ? SPLIT_SECTIONS : SPLIT_RNGLISTS;
	default:
		return SPLIT_SECTIONS;
	}
}

bool dwarf_package_find(const struct elf_file *file, uint64_t id,
			struct cursor sections[SPLIT_SECTIONS])
{
	for (int i = 0; i < SPLIT_SECTIONS; i++)
		sections[i] = debug_section(file, split_section_name(i) + strlen(".debug_"));
	if (!dwarf_package_has_index(file))
		return true;

	struct unit_index index = read_index(debug_section(file, "cu_index"));
	uint64_t row = find_row(&index, id);

	if (!row || row > index.unit_count || index.column_count > MOST_COLUMNS)
		return false;
	for (uint64_t column = 0; column < index.column_count; column++) {
		enum split_section section = section_of_column(&index, column);
		uint64_t number = (row - 1) * index.column_count + column;

		if (section == SPLIT_SECTIONS)
			continue;
		sections[section] = cursor_at(sections[section], cell(index.offsets, number));
		sections[section].left = MIN(sections[section].left, cell(index.sizes, number));
	}
	return true;
}
