/* Collects rules for ranges of code, from several sources and in any order, into one table. */
#pragma once

#include "arch/host.h"
#include "base/interner.h"
#include "binary/elf_file.h"
#include "unwind/table.h"

#define RECENT_RULE_BITS 9
#define READ_WINDOW_SLOTS 1024

/* As in a table. A large library has a million, so the builder keeps no other form of them. */
struct row_list {
	struct unwind_row *rows;
	size_t count;
	size_t capacity;
};

struct unwind_builder {
	/* The architecture's view of it. It comes first. */
	struct code_file file;
	struct load_image image;
	/* If set, the pages that were read of it are let go now and then. */
	const struct elf_file *mapping;
	bool read_windows[READ_WINDOW_SLOTS];
	size_t read_window_count;
	/* An executable segment may hold data too. */
	struct address_range *code;
	struct interner rules;
	/* By a hash. Most rows have one of a few hundred rules. */
	struct recent_rule {
		struct unwind_rule rule;
		uint32_t id;
	} recent_rules[1 << RECENT_RULE_BITS];
	const struct load_segment *recent_segment;
	struct row_list committed;
	/* Sorted runs, each of which ends with a row that has no rule. */
	struct row_list pending;
	bool pending_is_unsorted;
};

void unwind_builder_init(struct unwind_builder *builder, Elf *elf);
/* Also frees what @builder holds. */
void unwind_builder_finish(struct unwind_builder *builder, struct unwind_table *table);

/* What lies outside executable segments is dropped. Takes effect at the next commit. */
void unwind_builder_add(struct unwind_builder *builder, struct address_range range,
			struct unwind_rule rule);
/* Lays what was added over what was there. */
void unwind_builder_commit(struct unwind_builder *builder);

/* The committed rule at @address. */
struct unwind_rule unwind_builder_find(const struct unwind_builder *builder, uint64_t address);
/* The code that has no rule, as a sorted stb_ds array that the caller frees. */
struct address_range *unwind_builder_gaps(const struct unwind_builder *builder);
