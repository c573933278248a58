#include "tests/fuzz/elf_harness.h"
#include "unwind/table.h"

static void build_table(Elf *elf)
{
	struct unwind_table table;

	unwind_table_build(elf, &table);
	if (!unwind_table_is_sound(&table))
		abort();
	unwind_table_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_elf(build_table, data, size);
}
