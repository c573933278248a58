#include "symbol/lone_units.h"

#include <dwarf.h>

#include "base/containers.h"
#include "binary/debug_sections.h"
#include "binary/partial_section.h"
#include "binary/section_view.h"
#include "symbol/range_map.h"

/* Inflating in parts is slower by the byte, so past these it is quicker to read all. */
#define MOST_UNITS 48
#define LARGEST_SECTION (16U << 20)
#define USUAL_ABBREVIATION_BYTES 2048
#define UNIT_HEADER_BYTES 12
#define FIRST_RESERVED_LENGTH 0xfffffff0
/* As in dwarf_names.c, the first unit wins. */
#define UNIT_RANK(offset) (RANGE_MAP_NONE - 1 - (offset))

/* These are inflated in parts, and the rest whole. */
enum {
	INFO,
	ABBREV,
	LINE,
	PARTIAL_SECTIONS
};

static const char *const section_names[] = {
	".debug_info",	      ".debug_abbrev", ".debug_line",	".debug_line_str", ".debug_str",
	".debug_str_offsets", ".debug_addr",   ".debug_ranges", ".debug_rnglists"
};

struct lone_unit {
	/* Its offset. */
	uint32_t key;
	struct elf_file *view;
	struct dwarf_names *names;
};

struct lone_units {
	struct elf_file *file;
	const char *path, *program_path;
	const struct debug_search *search;
	struct address_range code;
	struct partial_section *sections[PARTIAL_SECTIONS];
	struct range_map by_address;
	struct lone_unit *read;
};

/* One set of .debug_aranges, after its length. */
static void add_unit_ranges(struct cursor set, struct address_range code,
			    struct valued_range **ranges)
{
	uint64_t version = cursor_read(&set, 2), offset = cursor_read(&set, 4);
	uint64_t address_size = cursor_read(&set, 1), segment_size = cursor_read(&set, 1);

	if (version != 2 || offset >= LARGEST_SECTION || segment_size ||
	    (address_size != 4 && address_size != 8))
		return;
	/* The pairs are aligned. */
	for (set = cursor_at(set, 4); set.left >= 2 * address_size;) {
		uint64_t start = cursor_read(&set, address_size);
		uint64_t end = start + cursor_read(&set, address_size);

		if (start >= code.start && start < code.end && start < end)
			arrput(*ranges, ((struct valued_range){ start, end, UNIT_RANK(offset) }));
	}
}

static bool index_units(struct lone_units *units)
{
	AUTO_ARRFREE struct valued_range *ranges = NULL;
	struct cursor sets = debug_section_inflate(units->file, "aranges");

	for (uint64_t size; (size = cursor_read(&sets, 4)) && size <= sets.left;
	     sets = cursor_at(sets, size))
		add_unit_ranges((struct cursor){ sets.next, size }, units->code, &ranges);
	range_map_init(&units->by_address, ranges, arrlenu(ranges));
	return ranges;
}

struct lone_units *lone_units_create(struct elf_file *file, const char *path,
				     const char *program_path, const struct debug_search *search)
{
	struct lone_units *units = xcalloc(1, sizeof(*units));
	bool is_readable = elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2LSB;

	*units = (struct lone_units){ file, path, program_path, search, elf_file_code_span(file) };
	for (int i = 0; i < PARTIAL_SECTIONS && is_readable; i++) {
		units->sections[i] =
			partial_section_create(file, section_names[i], LARGEST_SECTION);
		is_readable = units->sections[i];
	}
	if (is_readable && index_units(units))
		return units;
	lone_units_destroy(units);
	return NULL;
}

void lone_units_destroy(struct lone_units *units)
{
	if (!units)
		return;
	map_for_each(unit, units->read) {
		dwarf_names_destroy(unit->names);
		elf_file_close(unit->view);
	}
	hmfree(units->read);
	range_map_deinit(&units->by_address);
	for (int i = 0; i < PARTIAL_SECTIONS; i++)
		partial_section_destroy(units->sections[i]);
	free(units);
}

/* A unit or a line table, with the length that it begins with. */
static struct cursor read_sized(struct partial_section *section, uint64_t offset)
{
	uint64_t size = cursor_peek(partial_section_read(section, offset, 4), 0, 4);

	return size && size < FIRST_RESERVED_LENGTH ?
		       partial_section_read(section, offset, 4 + size) :
		       CURSOR_FAILED;
}

static bool may_refer_outside(uint64_t form)
{
	switch (form) {
	case DW_FORM_indirect:
	case DW_FORM_ref_addr:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return true;
	default:
		return false;
	}
}

/* Leaves @table failed if its end is not in it. */
static bool abbreviations_refer_outside(struct cursor *table)
{
	while (cursor_read_uleb128(table)) {
		cursor_read_uleb128(table);
		cursor_read(table, 1);
		for (;;) {
			uint64_t name = cursor_read_uleb128(table),
				 form = cursor_read_uleb128(table);

			if (!name && !form)
				break;
			if (may_refer_outside(form))
				return true;
			if (form == DW_FORM_implicit_const)
				cursor_read_uleb128(table);
		}
	}
	return false;
}

/* Reads its abbreviations, whose forms tell. */
static bool stands_alone(struct lone_units *units, struct cursor unit)
{
	uint64_t version = cursor_peek(unit, 4, 2),
		 offset = cursor_peek(unit, version < 5 ? 6 : 8, 4);

	if (unit.left < UNIT_HEADER_BYTES || (version >= 5 && unit.next[6] != DW_UT_compile))
		return false;
	for (uint64_t size = USUAL_ABBREVIATION_BYTES; size <= LARGEST_SECTION; size *= 2) {
		struct cursor table = partial_section_read(units->sections[ABBREV], offset, size);

		if (table.failed || abbreviations_refer_outside(&table))
			return false;
		if (!table.failed)
			return true;
	}
	return false;
}

static bool read_lines(struct lone_units *units, const struct dwarf_names *names)
{
	Dwarf_CU *handle;
	Dwarf_Die top;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	return !dwarf_get_units(dwarf_names_handle(names), NULL, &handle, NULL, NULL, &top, NULL) &&
	       !dwarf_formudata(dwarf_attr(&top, DW_AT_stmt_list, &attribute), &offset) &&
	       !read_sized(units->sections[LINE], offset).failed;
}

/* Its names are NULL where it cannot be read alone. */
static struct lone_unit read_unit(struct lone_units *units, uint32_t offset)
{
	struct lone_unit unit = { offset };
	struct cursor sections[ARRAY_SIZE(section_names)] = {
		[INFO] = read_sized(units->sections[INFO], offset),
		[ABBREV] = partial_section_bytes(units->sections[ABBREV]),
		[LINE] = partial_section_bytes(units->sections[LINE]),
	};

	if (!stands_alone(units, sections[INFO]))
		return unit;
	for (size_t i = PARTIAL_SECTIONS; i < ARRAY_SIZE(sections); i++)
		sections[i] =
			debug_section_inflate(units->file, section_names[i] + strlen(".debug_"));
	unit.view = section_view_create(section_names, sections, ARRAY_SIZE(sections));
	if (unit.view)
		unit.names = dwarf_names_create_in(unit.view, units->code, units->path,
						   units->program_path, units->search);
	if (unit.names && !read_lines(units, unit.names))
		dwarf_names_destroy(TAKE(unit.names));
	return unit;
}

bool lone_units_find(struct lone_units *units, uint64_t address, struct source_frame **frames)
{
	uint32_t rank = range_map_find(&units->by_address, address), offset = UNIT_RANK(rank);

	/* Not every compiler lists its units. */
	if (rank == RANGE_MAP_NONE)
		return false;
	if (hmgeti(units->read, offset) < 0) {
		if (hmlen(units->read) == MOST_UNITS)
			return false;

		struct lone_unit unit = read_unit(units, offset);

		hmputs(units->read, unit);
	}

	struct dwarf_names *names = hmgetp(units->read, offset)->names;

	if (names)
		dwarf_names_find(names, address, frames);
	return arrlen(*frames);
}
