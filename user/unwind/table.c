#include "unwind/table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/containers.h"
#include "binary/elf_members.h"
#include "unwind/builder.h"
#include "unwind/cfi_rules.h"
#include "unwind/code_rules.h"
#include "unwind/go_rules.h"

static void build(Elf *elf, const struct elf_file *mapping, struct unwind_table *table)
{
	struct unwind_builder builder;

	*table = (struct unwind_table){ 0 };
	if (arch_of_elf(elf) != host_arch.arch)
		return;
	unwind_builder_init(&builder, elf);
	builder.mapping = mapping;
	cfi_rules_add_eh_frame(&builder, elf);
	/* Go's .debug_frame repeats its own table, and is compressed. */
	if (!go_rules_add(&builder, elf))
		cfi_rules_add_debug_frame(&builder, elf);
	code_rules_add(&builder, elf);
	unwind_builder_finish(&builder, table);
}

void unwind_table_build(Elf *elf, struct unwind_table *table)
{
	build(elf, NULL, table);
}

/* Adds @part, whose offsets count from @start. Its last row, like that of @table, has no rule. */
static void append(struct unwind_table *table, const struct unwind_table *part, uint64_t start)
{
	table->rows =
		xrealloc(table->rows, (table->row_count + part->row_count) * sizeof(*part->rows));
	table->rules = xrealloc(table->rules,
				(table->rule_count + part->rule_count) * sizeof(*part->rules));
	for (size_t i = 0; i < part->row_count && start + part->rows[i].offset <= UINT32_MAX; i++) {
		struct unwind_row row = { start + part->rows[i].offset,
					  table->rule_count + part->rows[i].rule };

		while (table->row_count && table->rows[table->row_count - 1].offset >= row.offset)
			table->row_count--;
		table->rows[table->row_count++] = row;
	}
	memcpy(table->rules + table->rule_count, part->rules,
	       part->rule_count * sizeof(*part->rules));
	table->rule_count += part->rule_count;
}

int unwind_table_build_file(int fd, struct unwind_table *table)
{
	AUTO_ARRFREE struct address_range *members = elf_members_find(fd);

	*table = (struct unwind_table){ 0 };
	array_for_each(member, members) {
		AUTO_ELF_FILE struct elf_file *file = elf_file_open_member(fd, *member);
		CLEANUP(unwind_table_deinit) struct unwind_table part = { 0 };

		if (file)
			build(file->elf, file, member->start ? &part : table);
		if (part.row_count)
			append(table, &part, member->start);
	}
	return members ? 0 : -ENOEXEC;
}

void unwind_table_deinit(struct unwind_table *table)
{
	free(table->rows);
	free(table->rules);
	*table = (struct unwind_table){ 0 };
}

bool unwind_table_is_sound(const struct unwind_table *table)
{
	for (size_t i = 0; i < table->row_count; i++)
		if (table->rows[i].rule >= table->rule_count ||
		    (i && table->rows[i].offset <= table->rows[i - 1].offset))
			return false;
	for (size_t i = 0; i < table->rule_count; i++)
		if (!host_arch.is_sound(&table->rules[i]))
			return false;
	return true;
}

size_t unwind_rows_up_to(const struct unwind_row *rows, size_t count, uint64_t offset)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct unwind_rule unwind_table_find(const struct unwind_table *table, uint32_t offset)
{
	size_t passed = unwind_rows_up_to(table->rows, table->row_count, offset);

	if (!passed)
		return (struct unwind_rule){ .kind = UNWIND_NO_RULE };
	return table->rules[table->rows[passed - 1].rule];
}
