#include "binary/go_table.h"
#include "tests/fuzz/elf_harness.h"

static void read_functions(Elf *elf)
{
	struct go_table *table = go_table_create(elf);

	for (size_t i = 0; table && i < go_table_count(table); i++) {
		struct go_function function;
		struct go_frame frames[8];
		size_t count;

		if (!go_table_function(table, i, &function))
			continue;
		count = go_table_frames(table, function.range.start / 2 + function.range.end / 2,
					frames, ARRAY_SIZE(frames));
		while (count--)
			if (!strlen(frames[count].name) || !frames[count].file)
				abort();
	}
	go_table_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_elf(read_functions, data, size);
}
