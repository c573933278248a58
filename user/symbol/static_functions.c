#include "symbol/static_functions.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "base/interner.h"

/* Rust and link-time optimization give names of code units, which differ from build to build. */
static bool is_source_file(const char *name)
{
	return name && !fnmatch("*.@(c|cc|cpp|cxx|m|mm)", name, FNM_EXTMATCH);
}

static int compare_starts(const void *left, const void *right)
{
	const struct static_function *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Local symbols come first, each file's after an entry with its name. */
static struct static_function *read_table(Elf *elf, Elf_Data *symbols, const GElf_Shdr *header)
{
	CLEANUP(interner_deinit) struct interner names = {};
	AUTO_ARRFREE struct static_function *all = NULL;
	struct static_function *namesakes = NULL;
	const char *source = NULL;
	GElf_Sym symbol;

	for (uint32_t i = 0; i < header->sh_info && gelf_getsym(symbols, (int)i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if (type != STT_FILE && (type != STT_FUNC || !source))
			continue;

		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);

		if (type == STT_FILE)
			source = is_source_file(name) ? name : NULL;
		else if (name)
			arrput(all, ((struct static_function){
					    symbol.st_value, symbol.st_size, source,
					    interner_add(&names, name, strlen(name)) }));
	}

	AUTO_FREE uint32_t *uses = xcalloc(names.count, sizeof(*uses));

	array_for_each(function, all)
		uses[function->name]++;
	array_for_each(function, all) {
		if (uses[function->name] > 1)
			arrput(namesakes, *function);
	}
	if (namesakes)
		qsort(namesakes, arrlenu(namesakes), sizeof(*namesakes), compare_starts);
	return namesakes;
}

struct static_function *static_functions_read(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			return read_table(file->elf, elf_getdata(section, NULL), &header);
	}
	return NULL;
}

static int compare_address(const void *address, const void *element)
{
	const struct static_function *function = element;
	uint64_t sought = *(const uint64_t *)address;

	return sought < function->start ? -1 : sought - function->start >= function->size;
}

const char *static_functions_source(const struct static_function *functions, uint64_t address)
{
	const struct static_function *found =
		functions ? bsearch(&address, functions, arrlenu(functions), sizeof(*functions),
				    compare_address) :
			    NULL;

	return found ? found->source : NULL;
}
