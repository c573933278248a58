/* One file's unwind rules, by offset in the file. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/arch/unwind.h"

/* Both arrays come from malloc(). A zeroed table is empty: no offset has a rule. */
struct unwind_table {
	/* By rising offset. A row holds until the next; before the first there is no rule. */
	struct unwind_row *rows;
	size_t row_count;
	struct unwind_rule *rules;
	size_t rule_count;
};

/* Parses @elf, so it is for the worker only. Code that it cannot make out gets no rule. */
void unwind_table_build(Elf *elf, struct unwind_table *table);
/* The same for every program and library in a file. Fails with -ENOEXEC where it has none. */
int unwind_table_build_file(int fd, struct unwind_table *table);
void unwind_table_deinit(struct unwind_table *table);

/* Whether it is sorted, and refers only to rules that it has and that a step can follow. */
bool unwind_table_is_sound(const struct unwind_table *table);

/* How many of the sorted @rows start at @offset or before it. */
size_t unwind_rows_up_to(const struct unwind_row *rows, size_t count, uint64_t offset);
struct unwind_rule unwind_table_find(const struct unwind_table *table, uint32_t offset);
