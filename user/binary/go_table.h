/*
 * The table that Go's runtime reads its own stacks with (.gopclntab), from Go 1.18 on. It survives
 * stripping. Addresses are link-time addresses, and strings are borrowed from the Elf.
 */
#pragma once

#include "binary/load_image.h"

struct go_table;

struct go_function {
	const char *name;
	/* Includes the padding up to the next function. */
	struct address_range range;
	/* The runtime's own tracebacks end here. */
	bool is_top_frame;
	/* It loads the stack pointer, so its stack sizes do not hold everywhere. */
	bool writes_sp;
	bool is_assembly;
	struct cursor record;
};

struct go_frame {
	const char *name;
	/* "" and 0 where unknown. */
	const char *file;
	uint32_t line;
	/* That of its `func` keyword, from Go 1.20 on. */
	uint32_t start_line;
};

/* A value that changes along a function's code. */
struct go_run {
	struct address_range range;
	int32_t value;
	/* Lengths are stored in units of the shortest instruction. */
	uint8_t quantum;
	uint64_t function_start;
	struct cursor program;
};

/* NULL where @elf is not a 64-bit Go program, or its table is damaged. */
struct go_table *go_table_create(Elf *elf);
void go_table_destroy(struct go_table *table);

/* Functions are by rising address. */
size_t go_table_count(const struct go_table *table);
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
/* False for padding, and for the C code of a program with cgo. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);
bool go_table_find_named(const struct go_table *table, const char *name,
			 struct go_function *function);

/*
 * Stores the physical function at @address and then the calls inlined in it, outermost first.
 * Returns how many, 0 where go_table_find() fails. Beyond @capacity the innermost are left out.
 * In a layout that is not understood, one FRAME_NAME_INLINED stands for the inlined calls.
 */
size_t go_table_frames(const struct go_table *table, uint64_t address, struct go_frame *frames,
		       size_t capacity);

/* The bytes between the stack pointer and the return address. Call go_run_next() first. */
struct go_run go_table_stack_sizes(const struct go_table *table,
				   const struct go_function *function);
bool go_run_next(struct go_run *run);
