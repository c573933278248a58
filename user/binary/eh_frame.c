#include "binary/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/containers.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0xf0

/* libdw splits a section into entries, but keeps the addresses in them to itself. */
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

/* How the FDEs of @cie write their addresses. */
static uint8_t address_encoding(const struct frame_section *section, const Dwarf_CIE *cie)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data_size };

	if (cie->augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation + 1; *letter && !data.failed; letter++) {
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

static struct common_entry read_common_entry(struct frame_section *section, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	Dwarf_Off next;

	if (next_entry(section, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry) ||
	    cie->initial_instructions > cie->initial_instructions_end)
		return (struct common_entry){ offset, .address_encoding = DW_EH_PE_omit };
	return (struct common_entry){
		.offset = offset,
		.instructions = { cie->initial_instructions,
				  cie->initial_instructions_end - cie->initial_instructions },
		.code_alignment = cie->code_alignment_factor,
		.data_alignment = cie->data_alignment_factor,
		.return_column = cie->return_address_register,
		.address_encoding = address_encoding(section, cie),
		.has_augmentation_data = cie->augmentation[0] == 'z',
		.is_signal = strchr(cie->augmentation, 'S'),
	};
}

uint64_t frame_section_read_address(const struct frame_section *section, struct cursor *cursor)
{
	uint64_t here =
		section->address + ((uintptr_t)cursor->next - (uintptr_t)section->data.d_buf);

	return read_address(section, cursor, section->common.address_encoding, here);
}

static bool read_function(struct frame_section *section, const Dwarf_FDE *fde,
			  struct function_entry *function)
{
	struct cursor fields = { fde->start, fde->end - fde->start };
	struct address_range *range = &function->range;

	if (fde->CIE_pointer != section->common.offset)
		section->common = read_common_entry(section, fde->CIE_pointer);
	range->start = frame_section_read_address(section, &fields);
	range->end = range->start + read_number(section, &fields, section->common.address_encoding);
	/* A linker leaves the entry of a function that it discarded at address 0. */
	if (fields.failed || !range->start || range->end <= range->start)
		return false;

	uint64_t skipped = section->common.has_augmentation_data ? cursor_read_uleb128(&fields) : 0;

	function->instructions = cursor_at(fields, skipped);
	return true;
}

bool frame_section_next(struct frame_section *section, uint64_t *offset,
			struct function_entry *function)
{
	while (*offset < section->data.d_size) {
		Dwarf_CFI_Entry entry;
		Dwarf_Off next;
		int result = next_entry(section, *offset, &next, &entry);

		if (result > 0 || next <= *offset)
			break;
		function->offset = TAKE_LEAVING(*offset, next);
		if (!result && !dwarf_cfi_cie_p(&entry) &&
		    read_function(section, &entry.fde, function))
			return true;
	}
	return false;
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

static struct frame_section empty_section(Elf *elf, bool is_eh_frame)
{
	return (struct frame_section){
		.identity = (const unsigned char *)elf_getident(elf, NULL),
		.is_eh_frame = is_eh_frame,
		.common = { UINT64_MAX, .address_encoding = DW_EH_PE_omit },
	};
}

struct frame_section eh_frame_section(Elf *elf)
{
	struct frame_section section = empty_section(elf, true);

	if (section.identity && !find_by_name(elf, ".eh_frame", &section) &&
	    !find_by_program_header(elf, &section))
		section.data.d_size = 0;
	return section;
}

struct frame_section debug_frame_section(Elf *elf)
{
	struct frame_section section = empty_section(elf, false);

	if (section.identity)
		find_by_name(elf, ".debug_frame", &section);
	return section;
}

struct address_range *eh_frame_functions(Elf *elf)
{
	struct frame_section section = eh_frame_section(elf);
	struct address_range *ranges = NULL;
	struct function_entry function;

	for (uint64_t offset = 0; frame_section_next(&section, &offset, &function);)
		arrput(ranges, function.range);
	address_ranges_sort(ranges);
	return ranges;
}
