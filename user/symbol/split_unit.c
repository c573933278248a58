#include "symbol/split_unit.h"

#include <dwarf.h>

#include "base/containers.h"
#include "binary/section_view.h"

/* After the length: a version, two sizes and a count. */
#define RANGE_LISTS_HEADER_REST 8

static bool find_top(struct split_unit *unit)
{
	Dwarf_CU *handle = NULL;
	uint8_t type;
	uint64_t id;

	while (!dwarf_get_units(unit->dwarf, handle, &handle, NULL, NULL, NULL, NULL)) {
		if (!dwarf_cu_info(handle, &unit->version, &type, &unit->top, NULL, &id,
				   &unit->address_size, &unit->offset_size) &&
		    type == DW_UT_split_compile && id == unit->skeleton.id)
			return unit->address_size <= sizeof(uint64_t);
	}
	return false;
}

struct split_unit *split_unit_create(const struct elf_file *file, const struct skeleton *skeleton)
{
	struct cursor sections[SPLIT_SECTIONS];
	const char *names[SPLIT_SECTIONS];

	if (!dwarf_package_find(file, skeleton->id, sections))
		return NULL;

	struct split_unit *unit = xcalloc(1, sizeof(*unit));

	unit->skeleton = *skeleton;
	for (int i = 0; i < SPLIT_SECTIONS; i++)
		names[i] = split_section_name(i);
	unit->view = section_view_create(names, sections, SPLIT_SECTIONS);
	unit->dwarf = unit->view ? dwarf_begin_elf(unit->view->elf, DWARF_C_READ, NULL) : NULL;
	if (!find_top(unit)) {
		split_unit_destroy(unit);
		return NULL;
	}
	unit->range_lists = sections[SPLIT_RNGLISTS];
	return unit;
}

void split_unit_destroy(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->dwarf);
	elf_file_close(unit->view);
	free(unit);
}

static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
	return cursor_peek(unit->skeleton.addresses, index * unit->address_size,
			   unit->address_size);
}

/* The number in @attribute as it stands, where libdw would follow it into a section that it lacks.
 */
static uint64_t raw_value(const struct split_unit *unit, Dwarf_Attribute attribute)
{
	Dwarf_Word value;

	switch (attribute.form) {
	case DW_FORM_sec_offset:
		attribute.form = unit->offset_size == 4 ? DW_FORM_data4 : DW_FORM_data8;
		break;
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_rnglistx:
		attribute.form = DW_FORM_udata;
		break;
	}
	attribute.code = DW_AT_const_value;
	return dwarf_formudata(&attribute, &value) ? UINT64_MAX : value;
}

static void read_dwarf4_list(const struct split_unit *unit, struct cursor list,
			     struct address_range **ranges)
{
	uint64_t base = unit->skeleton.base_address;
	uint64_t base_mark = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;

	for (;;) {
		uint64_t start = cursor_read(&list, unit->address_size);
		uint64_t end = cursor_read(&list, unit->address_size);

		if (list.failed || (!start && !end))
			return;
		if (start == base_mark)
			base = end;
		else
			arrput(*ranges, ((struct address_range){ base + start, base + end }));
	}
}

/* A split unit has no relocations, and so none of the kinds of entry that hold an address. */
static void read_dwarf5_list(const struct split_unit *unit, struct cursor list,
			     struct address_range **ranges)
{
	uint64_t base = unit->skeleton.base_address;

	for (uint64_t kind; (kind = cursor_read(&list, 1)) && kind <= DW_RLE_offset_pair;) {
		uint64_t first = cursor_read_uleb128(&list);

		if (kind == DW_RLE_base_addressx) {
			base = address_at(unit, first);
			continue;
		}

		uint64_t second = cursor_read_uleb128(&list), start = address_at(unit, first);
		struct address_range range = { base + first, base + second };

		if (kind == DW_RLE_startx_endx)
			range = (struct address_range){ start, address_at(unit, second) };
		else if (kind == DW_RLE_startx_length)
			range = (struct address_range){ start, start + second };
		arrput(*ranges, range);
	}
}

static struct cursor dwarf5_list(const struct split_unit *unit, Dwarf_Attribute attribute)
{
	uint64_t value = raw_value(unit, attribute), size = unit->offset_size;
	uint64_t length_size = size == 4 ? 4 : 12;
	struct cursor offsets = cursor_at(unit->range_lists, length_size + RANGE_LISTS_HEADER_REST);

	if (attribute.form != DW_FORM_rnglistx)
		return cursor_at(unit->range_lists, value);
	return cursor_at(offsets, cursor_peek(offsets, value * size, size));
}

struct address_range *split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry)
{
	struct address_range *ranges = NULL;
	Dwarf_Attribute low, high, list;

	if (dwarf_attr(entry, DW_AT_low_pc, &low) && dwarf_attr(entry, DW_AT_high_pc, &high)) {
		uint64_t start = address_at(unit, raw_value(unit, low)),
			 end = raw_value(unit, high);

		end = high.form == low.form ? address_at(unit, end) : start + end;
		arrput(ranges, ((struct address_range){ start, end }));
	} else if (dwarf_attr(entry, DW_AT_ranges, &list)) {
		if (unit->version < 5)
			read_dwarf4_list(unit,
					 cursor_at(unit->skeleton.ranges, raw_value(unit, list)),
					 &ranges);
		else
			read_dwarf5_list(unit, dwarf5_list(unit, list), &ranges);
	}
	return ranges;
}
