/*
 * One unit's DWARF line table. libdw's merges all sequences by address, so the rows of functions
 * that the linker dropped, which start near 0, mix with those of real code.
 */
#pragma once

#include "binary/load_image.h"
#include "symbol/range_map.h"

struct line_sections {
	struct cursor line, line_str, str;
	/* What starts outside this range was dropped by the linker. */
	struct address_range code;
};

/* Zeroed, it is empty. The arrays are stb_ds's. */
struct line_table {
	const char *compilation_dir;
	const char **dirs;
	struct line_file *files;
	struct line_row *rows;
	/* Each sequence's first row, and then the end of the rows. */
	uint32_t *sequences;
	struct range_map by_address;
};

struct line_place {
	uint32_t file;
	uint32_t line;
};

struct line_row {
	uint64_t address;
	struct line_place place;
};

/* Keeps what it read before any damage. Borrows strings from @sections and @compilation_dir. */
void line_table_init(struct line_table *table, const struct line_sections *sections,
		     uint64_t offset, const char *compilation_dir);
void line_table_deinit(struct line_table *table);

bool line_table_find(const struct line_table *table, uint64_t address, struct line_place *place);

/* The path of file @number, which lives as long as the table, or NULL. */
const char *line_table_file(struct line_table *table, uint64_t number);
