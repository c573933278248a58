#include "symbol/data_names.h"

#include <inttypes.h>

#include "base/containers.h"
#include "symbol/demangle.h"

#define LARGEST_LOCK_BYTES 64

struct data_symbol {
	/* Borrowed from its file. */
	const char *name;
	uint64_t start, size;
};

static void add_file(struct data_names *names, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *symbols = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_shndx ||
			    symbol.st_value + symbol.st_size <= symbol.st_value)
				continue;

			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && *name)
				arrput(names->symbols, ((struct data_symbol){ name, symbol.st_value,
									      symbol.st_size }));
		}
	}
}

/* By start, and at one start from the outermost to the innermost. */
static int compare_symbols(const void *left, const void *right)
{
	const struct data_symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->size < b->size) - (a->size > b->size);
}

void data_names_init(struct data_names *names, struct elf_file *const *files, size_t count)
{
	AUTO_ARRFREE struct valued_range *ranges = NULL;

	*names = (struct data_names){};
	for (size_t i = 0; i < count; i++) {
		if (files[i])
			add_file(names, files[i]->elf);
	}
	if (!names->symbols)
		return;
	qsort(names->symbols, arrlenu(names->symbols), sizeof(*names->symbols), compare_symbols);
	array_for_each(symbol, names->symbols)
		arrput(ranges, ((struct valued_range){ symbol->start, symbol->start + symbol->size,
						       symbol - names->symbols }));
	range_map_init(&names->by_address, ranges, arrlenu(ranges));
}

void data_names_deinit(struct data_names *names)
{
	arrfree(names->symbols);
	range_map_deinit(&names->by_address);
}

/* Of two segments, the padding of the first can reach into the second's offsets. */
static uint64_t address_of(Elf *program, uint64_t offset)
{
	uint64_t address = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(program, i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_W &&
		    offset - header.p_offset < header.p_memsz)
			address = header.p_vaddr + (offset - header.p_offset);
	}
	return address;
}

char *data_names_find(const struct data_names *names, Elf *program, uint64_t offset)
{
	uint64_t address = address_of(program, offset);
	uint32_t index = address ? range_map_find(&names->by_address, address) : RANGE_MAP_NONE;

	if (index == RANGE_MAP_NONE)
		return NULL;

	const struct data_symbol *symbol = &names->symbols[index];
	AUTO_FREE char *bare = xstrndup(symbol->name, 1 + strcspn(symbol->name + 1, "@"));
	AUTO_FREE char *name = demangle(bare) ?: TAKE(bare);

	if (symbol->size <= LARGEST_LOCK_BYTES)
		return TAKE(name);
	return xasprintf("%s+0x%" PRIx64, name, address - symbol->start);
}
