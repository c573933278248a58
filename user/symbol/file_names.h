/* Names the code of a mapped file, by way of the program or library in it that has each offset. */
#pragma once

#include "symbol/elf_names.h"

struct file_names;

/* As elf_names_create(). A file with no program or library in it fails with -ENOEXEC. */
int file_names_create(const struct elf_source *source, const struct debug_search *search,
		      enum elf_detail detail, struct file_names **result);
void file_names_destroy(struct file_names *names);

/* Those of the file itself, or NULL for one that only holds others. */
const struct elf_names *file_names_own(const struct file_names *names);

/* Whether it has all that it will read, so that file_names_find() needs no descriptor. */
bool file_names_are_whole(const struct file_names *names);

/* As elf_names_find(). @source is the same file again, with a descriptor that is open now. */
void file_names_find(struct file_names *names, const struct elf_source *source, uint64_t offset,
		     struct source_frame **frames);

/* The same for a variable, as elf_names_find_data() names it. */
void file_names_find_data(struct file_names *names, uint64_t offset, struct source_frame **frames);
/* As elf_names_find_as_linked(), likewise. */
void file_names_find_as_linked(struct file_names *names, uint64_t offset,
			       struct source_frame **frames);

void file_names_release_pages(const struct file_names *names);
