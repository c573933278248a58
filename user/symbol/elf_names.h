/* Names the code of one ELF file, from the best source that there is for each address. */
#pragma once

#include "binary/debug_search.h"
#include "binary/elf_file.h"
#include "symbol/source_frame.h"

struct elf_names;

/* Each step reads more, and so can go wrong in more ways. */
enum elf_detail {
	ELF_DETAIL_OWN_SYMBOLS,
	/* Also those of debug files. */
	ELF_DETAIL_SYMBOLS,
	ELF_DETAIL_LINES,
};

struct elf_source {
	int fd;
	const char *path;
	/* Where this is not NULL, @fd may be another file or -1. */
	const char *build_id;
	/* As code_layout_format() gives it; "" or NULL where unknown. */
	const char *code_layout;
	/* As for elf_file_open_member(). */
	struct address_range member;
};

/*
 * Fails with -ENOEXEC where @source is not ELF, -ENOENT where no file has its build id, and
 * -ENODATA where only a debug file has and the layout is unknown. @search must outlive @result.
 */
int elf_names_create(const struct elf_source *source, const struct debug_search *search,
		     enum elf_detail detail, struct elf_names **result);
void elf_names_destroy(struct elf_names *names);

const char *elf_names_build_id(const struct elf_names *names);
const char *elf_names_code_layout(const struct elf_names *names);

/*
 * Replaces the stb_ds array @frames with the function at file offset @offset and the calls inlined
 * in it, outermost first. There is always one. The strings are valid until the next call.
 */
void elf_names_find(struct elf_names *names, uint64_t offset, struct source_frame **frames);

/*
 * The same for compilers and BOLT. Names are DWARF's and stay mangled, and lines have their
 * discriminators. The first frame's signature is its symbol, with "/N" for the Nth local one of
 * that name, and its symbol_offset counts from there.
 */
void elf_names_find_as_linked(struct elf_names *names, uint64_t offset,
			      struct source_frame **frames);

/* As data_names_find(), but valid until the next call. */
const char *elf_names_find_data(struct elf_names *names, uint64_t offset);

void elf_names_release_pages(const struct elf_names *names);
