#include "binary/section_view.h"

#define NAMES_SIZE (MOST_VIEWED_SECTIONS * sizeof(".debug_str_offsets.dwo"))

/* An ELF file of section headers alone. The last in use is that of the names. */
struct view_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[1 + MOST_VIEWED_SECTIONS + 1];
	char names[NAMES_SIZE];
};

static void point_at(Elf_Data *data, struct cursor bytes)
{
	if (data) {
		data->d_buf = (void *)bytes.next;
		data->d_size = bytes.left;
	}
}

struct elf_file *section_view_create(const char *const *names, const struct cursor *sections,
				     size_t count)
{
	struct view_image *image = xcalloc(1, sizeof(*image));
	char *name = image->names + 1;

	image->header = (Elf64_Ehdr){
		{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_REL,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct view_image, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = count + 2,
		.e_shstrndx = count + 1,
	};
	for (size_t i = 0; i < count; i++) {
		image->sections[1 + i] =
			(Elf64_Shdr){ name - image->names, SHT_PROGBITS, .sh_size = 1 };
		name = stpcpy(name, names[i]) + 1;
	}
	image->sections[image->header.e_shstrndx] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct view_image, names),
			      .sh_size = NAMES_SIZE };

	struct elf_file *view = elf_file_from_memory(image, sizeof(*image));

	/* Which of the two libdw asks for depends on its version. */
	for (size_t i = 0; view && i < count; i++) {
		point_at(elf_getdata(elf_getscn(view->elf, 1 + i), NULL), sections[i]);
		point_at(elf_rawdata(elf_getscn(view->elf, 1 + i), NULL), sections[i]);
	}
	return view;
}
