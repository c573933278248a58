/* A section compressed by zlib, of which only the parts that are asked for take memory. */
#pragma once

#include "binary/elf_file.h"

struct partial_section;

/* NULL unless @file has such a section of at most @size_limit. @file must outlive the result. */
struct partial_section *partial_section_create(const struct elf_file *file, const char *name,
					       size_t size_limit);
void partial_section_destroy(struct partial_section *section);

/* Zeroes, but for the parts that have been read. */
struct cursor partial_section_bytes(const struct partial_section *section);

/* Up to @size bytes from @offset, which stay in their place. Failed where the section is damaged.
 */
struct cursor partial_section_read(struct partial_section *section, uint64_t offset, uint64_t size);
