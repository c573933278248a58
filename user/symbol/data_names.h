/* The variables of a program, by their place in the file. */
#pragma once

#include "binary/elf_file.h"
#include "symbol/range_map.h"

/* Zeroed, it is empty. */
struct data_names {
	struct data_symbol *symbols;
	struct range_map by_address;
};

/* As symbol_table_init(). */
void data_names_init(struct data_names *names, struct elf_file *const *files, size_t count);
void data_names_deinit(struct data_names *names);

/*
 * The variable at @offset of @program, for the caller to free, or NULL. Offsets run on past the end
 * of a segment into its .bss. One that is larger than a lock is followed by the offset in it.
 */
char *data_names_find(const struct data_names *names, Elf *program, uint64_t offset);
