#include "binary/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/containers.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0xf0

/* libdw splits a section into entries, but keeps the addresses in them to itself. */
struct frame_section {
	const unsigned char *identity;
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
};

static uint64_t read_number(const struct frame_section *section, struct cursor *cursor,
			    uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return cursor_read(cursor, section->identity[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_uleb128:
		return cursor_read_uleb128(cursor);
	case DW_EH_PE_udata2:
		return cursor_read(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_read(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_read(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_read(cursor, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_read(cursor, 8);
	default:
		*cursor = CURSOR_FAILED;
		return 0;
	}
}

/* @here is the address of the field. */
static uint64_t read_address(const struct frame_section *section, struct cursor *cursor,
			     uint8_t encoding, uint64_t here)
{
	uint64_t number = read_number(section, cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		return here + number;
	if (encoding & ENCODING_BASE)
		*cursor = CURSOR_FAILED;
	return number;
}

static int next_entry(struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	*next = offset;
	return dwarf_next_cfi(section->identity, &section->data, section->is_eh_frame, offset, next,
			      entry);
}

/* How the FDEs of the CIE at @offset write their addresses. */
static uint8_t address_encoding(struct frame_section *section, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor data;

	if (next_entry(section, offset, &offset, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	data = (struct cursor){ entry.cie.augmentation_data, entry.cie.augmentation_data_size };
	for (const char *letter = entry.cie.augmentation + 1; *letter && !data.failed; letter++) {
		if (*letter == 'R')
			return cursor_read(&data, 1);
		if (*letter == 'P')
			read_number(section, &data, cursor_read(&data, 1));
		else if (*letter == 'L')
			cursor_read(&data, 1);
		else if (*letter != 'S')
			return DW_EH_PE_omit;
	}
	return data.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

static struct address_range *read_ranges(struct frame_section *section)
{
	struct address_range *ranges = NULL;
	uint8_t encoding = DW_EH_PE_omit;
	Dwarf_Off cie = UINT64_MAX;

	for (Dwarf_Off offset = 0, next; offset < section->data.d_size; offset = next) {
		Dwarf_CFI_Entry entry;
		int result = next_entry(section, offset, &next, &entry);
		struct address_range range;
		struct cursor fields;
		uint64_t here;

		if (result > 0 || next <= offset)
			break;
		if (result < 0 || dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie) {
			cie = entry.fde.CIE_pointer;
			encoding = address_encoding(section, cie);
		}
		fields = (struct cursor){ entry.fde.start, entry.fde.end - entry.fde.start };
		here = section->address + (fields.next - (const uint8_t *)section->data.d_buf);
		range.start = read_address(section, &fields, encoding, here);
		range.end = range.start + read_number(section, &fields, encoding);
		/* A linker leaves the entry of a function that it discarded at address 0. */
		if (!fields.failed && range.start)
			arrput(ranges, range);
	}
	address_ranges_sort(ranges);
	return ranges;
}

static bool find_by_name(Elf *elf, const char *name, struct frame_section *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(load_image_section(elf, name, &header), NULL);

	if (!data || !data->d_buf || (header.sh_flags & SHF_COMPRESSED))
		return false;
	section->data = *data;
	section->address = header.sh_addr;
	return true;
}

/* The size is not recorded, but the last entry is followed by a zero. */
static bool find_by_program_header(Elf *elf, struct frame_section *section)
{
	CLEANUP(load_image_deinit) struct load_image image;
	struct cursor index, bytes;
	GElf_Phdr header;
	uint8_t encoding;

	load_image_init(&image, elf);
	if (!load_image_program_header(elf, PT_GNU_EH_FRAME, &header))
		return false;
	index = load_image_at(&image, header.p_vaddr);
	encoding = cursor_peek(index, 1, 1);
	index = cursor_at(index, 4);
	section->address = read_address(section, &index, encoding, header.p_vaddr + 4);
	bytes = load_image_at(&image, section->address);
	section->data = (Elf_Data){ .d_buf = (void *)bytes.next, .d_size = bytes.left };
	return !index.failed && !bytes.failed;
}

struct address_range *eh_frame_functions(Elf *elf)
{
	struct frame_section section = {
		.identity = (const unsigned char *)elf_getident(elf, NULL),
		.is_eh_frame = true,
	};

	if (!section.identity ||
	    !(find_by_name(elf, ".eh_frame", &section) || find_by_program_header(elf, &section)))
		return NULL;
	return read_ranges(&section);
}

struct address_range *debug_frame_functions(Elf *elf)
{
	struct frame_section section = {
		.identity = (const unsigned char *)elf_getident(elf, NULL),
	};

	if (!section.identity || !find_by_name(elf, ".debug_frame", &section))
		return NULL;
	return read_ranges(&section);
}
