/* A jitdump as it was read: for jit_dump.c, which reads it, and jit_owners.c. */
#pragma once

#include "base/cursor.h"
#include "symbol/jit_dump.h"

#define FOREVER UINT64_MAX

struct line_entry {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

struct function {
	const char *name;
	uint64_t first_address;
	/* After the address in its record of lines. */
	struct cursor packed_lines;
	/* NULL until it is needed. */
	struct line_entry *lines;
	struct cursor code;
};

/* A function's stay at one place. */
struct load {
	struct address_range code;
	uint64_t since_ns, until_ns;
	uint64_t moved_from;
	struct function *function;
	size_t order;
	bool replaces_other;
	/* Whether the memory has been read, and what is there now or NULL. */
	bool was_read;
	uint8_t *current_code;
};

struct jit_dump {
	struct cursor bytes;
	/* By time. */
	struct load *loads;
	struct function **functions;
	bool has_our_clock;
	/* It ends within a record, so its writer has more in a buffer. */
	bool is_behind;
	jit_code_reader *read_code;
	uint64_t line_shift;
};

/* The function and the line at @address in @load. */
struct source_frame jit_dump_describe(const struct jit_dump *dump, const struct load *load,
				      uint64_t address);
