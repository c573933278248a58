/* An ELF file's bytes, by the addresses that it was linked at. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "base/load_segment.h"

/* Borrows the bytes from the Elf. */
struct load_image {
	struct cursor file;
	/* An stb_ds array, by rising address, without overlap. */
	struct load_segment *segments;
};

/* A file that cannot be read gives an image without segments. */
void load_image_init(struct load_image *image, Elf *elf);
void load_image_deinit(struct load_image *image);

const struct load_segment *load_image_segment(const struct load_image *image, uint64_t address);
/* From @address to the end of its segment. */
struct cursor load_image_at(const struct load_image *image, uint64_t address);

/* The first section of that name which has bytes in the file, or NULL. */
Elf_Scn *load_image_section(Elf *elf, const char *name, GElf_Shdr *header);
bool load_image_program_header(Elf *elf, uint32_t type, GElf_Phdr *header);
