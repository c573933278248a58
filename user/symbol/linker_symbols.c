#include "symbol/linker_symbols.h"

#include <string.h>

#include "base/containers.h"
#include "base/interner.h"

static int compare_starts(const void *left, const void *right)
{
	const struct linker_symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static struct linker_symbol *read_table(Elf *elf, Elf_Data *table, const GElf_Shdr *header)
{
	struct linker_symbol *symbols = NULL;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);

		if (name && *name && entry.st_value && entry.st_shndx != SHN_UNDEF)
			arrput(symbols,
			       ((struct linker_symbol){
				       entry.st_value, entry.st_size, name,
				       .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
				       .is_function = GELF_ST_TYPE(entry.st_info) == STT_FUNC }));
	}
	if (symbols)
		qsort(symbols, arrlenu(symbols), sizeof(*symbols), compare_starts);
	return symbols;
}

/* Data of the same name takes a number too. Of aliases, one is kept. */
static struct linker_symbol *number_functions(struct linker_symbol *symbols)
{
	CLEANUP(interner_deinit) struct interner names = {};
	AUTO_FREE uint32_t *uses = xcalloc(arrlenu(symbols) + 1, sizeof(*uses));
	struct linker_symbol *functions = NULL;
	uint64_t end = 0;

	array_for_each(symbol, symbols) {
		if (symbol->is_local)
			symbol->ordinal =
				++uses[interner_add(&names, symbol->name, strlen(symbol->name))];
		if (symbol->is_function && symbol->size && symbol->start >= end) {
			arrput(functions, *symbol);
			end = symbol->start + symbol->size;
		}
	}
	return functions;
}

struct linker_symbol *linker_symbols_read(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;

		AUTO_ARRFREE struct linker_symbol *symbols =
			read_table(file->elf, elf_getdata(section, NULL), &header);

		return number_functions(symbols);
	}
	return NULL;
}

static int compare_address(const void *address, const void *element)
{
	const struct linker_symbol *symbol = element;
	uint64_t sought = *(const uint64_t *)address;

	return sought < symbol->start ? -1 : sought - symbol->start >= symbol->size;
}

const struct linker_symbol *linker_symbols_find(const struct linker_symbol *symbols,
						uint64_t address)
{
	return symbols ? bsearch(&address, symbols, arrlenu(symbols), sizeof(*symbols),
				 compare_address) :
			 NULL;
}
