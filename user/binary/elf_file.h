/* One open ELF file, mapped into memory. */
#pragma once

#include "base/memory.h"
#include "binary/load_image.h"

#define HEX_DIGITS "0123456789abcdef"
#define AUTO_ELF_FILE CLEANUP(elf_file_close_indirect)

struct elf_file {
	Elf *elf;
	/* In hexadecimal, or "". */
	char *build_id;
	/* The file's bytes, where they are not a mapping. */
	void *image;
	/* Our own mapping of a file within another. */
	void *member;
	size_t member_size;
	/* An stb_ds array of the sections that were inflated. */
	void **inflated;
};

/* NULL for what is not ELF. The file does not need @fd afterwards. */
struct elf_file *elf_file_open(int fd);
/* The same for one of elf_members_find(). A zeroed @member is the file itself. */
struct elf_file *elf_file_open_member(int fd, struct address_range member);
/* Takes @image, which came from malloc(). */
struct elf_file *elf_file_from_memory(void *image, size_t size);
void elf_file_close(struct elf_file *file);

/* Failed where the section is absent or has no bytes in the file. */
struct cursor elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_symtab(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
/* From the first address of its code to the last. */
struct address_range elf_file_code_span(const struct elf_file *file);

/* Takes the mapping's pages out of our resident set. They come back when they are read. */
void elf_file_release_pages(const struct elf_file *file);

/* For the caller to free. "" for a size that no build id has. */
char *build_id_format(const void *bytes, ssize_t size);
bool is_build_id(const char *text);

static inline void elf_file_close_indirect(struct elf_file **file)
{
	elf_file_close(*file);
}
