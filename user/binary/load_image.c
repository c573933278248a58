#include "binary/load_image.h"

#include "base/containers.h"

/* Real files have fewer than ten. */
#define MAX_SEGMENTS 256

void load_image_init(struct load_image *image, Elf *elf)
{
	uint64_t covered = 0;
	GElf_Phdr header;

	*image = (struct load_image){ 0 };
	image->file.next = (const uint8_t *)elf_rawfile(elf, &image->file.left);
	for (int i = 0; gelf_getphdr(elf, i, &header) && arrlen(image->segments) < MAX_SEGMENTS;
	     i++) {
		uint64_t size = MIN(header.p_filesz, cursor_at(image->file, header.p_offset).left);
		struct load_segment segment = {
			.range = { header.p_vaddr, header.p_vaddr + size },
			.offset = header.p_offset,
			.flags = header.p_flags,
		};

		if (header.p_type != PT_LOAD || segment.range.start < covered ||
		    segment.range.end <= segment.range.start)
			continue;
		arrput(image->segments, segment);
		covered = segment.range.end;
	}
}

void load_image_deinit(struct load_image *image)
{
	arrfree(image->segments);
}

const struct load_segment *load_image_segment(const struct load_image *image, uint64_t address)
{
	array_for_each(segment, image->segments)
		if (address >= segment->range.start && address < segment->range.end)
			return segment;
	return NULL;
}

struct cursor load_image_at(const struct load_image *image, uint64_t address)
{
	const struct load_segment *segment = load_image_segment(image, address);

	if (!segment)
		return CURSOR_FAILED;
	return (struct cursor){
		.next = image->file.next + segment->offset + (address - segment->range.start),
		.left = segment->range.end - address,
	};
}

Elf_Scn *load_image_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found;

		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

bool load_image_program_header(Elf *elf, uint32_t type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}
