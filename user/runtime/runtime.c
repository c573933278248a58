#include "runtime/runtime.h"

#include "arch/host.h"
#include "binary/load_image.h"

static const struct runtime_support *const supports[RUNTIME_KINDS] = {
	[RUNTIME_python] = &python_support,
};

const struct runtime_support *runtime_support(uint32_t kind)
{
	return kind < RUNTIME_KINDS ? supports[kind] : NULL;
}

bool runtime_may_be_in(const char *path, uint64_t size)
{
	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (size >= supports[kind]->smallest_file ||
		    strstr(basename(path), supports[kind]->file_name_part))
			return true;
	}
	return false;
}

bool runtime_inspect(Elf *elf, struct runtime_finding *finding)
{
	if (arch_of_elf(elf) != host_arch.arch)
		return false;
	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		*finding = (struct runtime_finding){ .runtime.kind = kind };
		if (supports[kind]->inspect(elf, finding))
			return true;
	}
	return false;
}

static bool find_in_table(Elf *elf, Elf_Scn *section, size_t strings, const char *name,
			  GElf_Sym *symbol)
{
	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; data && gelf_getsym(data, i, symbol); i++) {
		const char *found = elf_strptr(elf, strings, symbol->st_name);

		if (symbol->st_shndx != SHN_UNDEF && found && !strcmp(found, name))
			return true;
	}
	return false;
}

/* An interpreter exports its interface to its extensions, unless it is linked statically. */
bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Scn *section = load_image_section(elf, ".dynsym", &header) ?:
				   load_image_section(elf, ".symtab", &header);

	return section && find_in_table(elf, section, header.sh_link, name, symbol);
}
