/* The same bytes as a DWARF line table, as kallsyms, and as an ELF file's symbols and stubs. */
#include <sys/mman.h>

#include "base/containers.h"
#include "symbol/kernel.h"
#include "symbol/line_table.h"
#include "symbol/plt.h"
#include "tests/fuzz/elf_harness.h"

/* Aborts on an empty name, and has the sanitizer check that it ends. */
static void check_name(const char *name)
{
	if (name && !strlen(name))
		abort();
}

static void read_lines(const uint8_t *data, size_t size)
{
	struct cursor bytes = { data, size };
	struct line_sections sections = { bytes, bytes, bytes, { 1, UINT64_MAX } };
	struct line_table table;

	line_table_init(&table, &sections, 0, "/source");
	for (size_t i = 0; i < table.by_address.count; i++) {
		struct line_place place;

		if (line_table_find(&table, table.by_address.starts[i] + i % 2, &place))
			line_table_file(&table, place.file);
	}
	line_table_deinit(&table);
}

static void read_kallsyms(const uint8_t *data, size_t size)
{
	CLEANUP(kernel_names_deinit) struct kernel_names names = {};
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	AUTO_FREE char *text = xstrndup((const char *)data, size);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	kernel_names_update(&names, fd, (struct kernel_versions){}, NULL, 0);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, NULL, 16);

		check_name(kernel_names_find(&names, address + 1,
					     &(struct address_range){ address, address + 2 }, 1));
	}
}

static void read_symbols(Elf *elf)
{
	struct elf_file *file = &(struct elf_file){ elf };
	struct symbol_table table;
	struct plt plt;
	GElf_Shdr header;

	symbol_table_init(&table, &file, 1);
	plt_init(&plt, elf);
	for (size_t i = 0; i < table.by_address.count; i++) {
		const struct symbol *symbol = symbol_table_find(&table, table.by_address.starts[i]);

		check_name(symbol ? symbol->name : NULL);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header))
			check_name(plt_find(&plt, &table, header.sh_addr + header.sh_size / 2));
	}
	plt_deinit(&plt);
	symbol_table_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_lines(data, size);
	read_kallsyms(data, size);
	return fuzz_elf(read_symbols, data, size);
}
