/* The function symbols of a program and its debug files, by address. */
#pragma once

#include "binary/elf_file.h"
#include "symbol/range_map.h"

enum symbol_extent {
	SYMBOL_SIZED,
	/* It has no size, and is taken to reach the next symbol. */
	SYMBOL_UNSIZED,
	/* The same, in a table that leaves out the functions which are not exported. */
	SYMBOL_UNSIZED_EXPORT,
};

struct symbol {
	/* Borrowed from its file. It may end in @VERSION. */
	const char *name;
	uint64_t start : 62;
	uint64_t extent : 2;
};

struct symbol_table {
	struct symbol *symbols;
	struct range_map by_address;
};

/*
 * Joins the tables of @files: the program, then others or NULL. Of aliases it keeps the best known,
 * and it leaves out the labels within a function.
 */
void symbol_table_init(struct symbol_table *table, struct elf_file *const *files, size_t count);
void symbol_table_deinit(struct symbol_table *table);

/* The innermost symbol that holds @address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
