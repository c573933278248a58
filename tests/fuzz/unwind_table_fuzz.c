/* Any file gives a table that the BPF program can search. */
#include "base/memory.h"
#include "tests/fuzz/originals.h"
#include "unwind/table.h"

void *original_load(const char *path)
{
	struct original_file file = original_add_file(path);

	return xmemdup(&file, sizeof(file));
}

uint64_t original_parse(void *context)
{
	const struct original_file *file = context;
	Elf *elf = elf_memory(file->bytes, file->size);
	CLEANUP(unwind_table_deinit) struct unwind_table table = {};

	if (elf)
		unwind_table_build(elf, &table);
	elf_end(elf);
	if (!unwind_table_is_sound(&table))
		abort();
	if (!table.row_count)
		return 0;
	return digest_bytes(digest_bytes(0, table.rows, table.row_count * sizeof(*table.rows)),
			    table.rules, table.rule_count * sizeof(*table.rules));
}
