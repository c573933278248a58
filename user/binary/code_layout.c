#include "binary/code_layout.h"

#include "base/containers.h"

static bool lacks_its_code(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type == SHT_NOBITS;
	}
	return false;
}

struct load_segment *code_layout_read(Elf *elf)
{
	struct load_segment *layout = NULL;
	struct load_image image;

	if (lacks_its_code(elf))
		return NULL;
	load_image_init(&image, elf);
	array_for_each(segment, image.segments) {
		if ((segment->flags & PF_X) && arrlen(layout) < MOST_CODE_SEGMENTS)
			arrput(layout, *segment);
	}
	load_image_deinit(&image);
	return layout;
}
