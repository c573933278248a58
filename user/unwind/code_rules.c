#include "unwind/code_rules.h"

#include "base/containers.h"

#define MOST_LIBC_SYMBOLS 5000

static void add_stubs(struct unwind_builder *builder, Elf *elf)
{
	static const char *const plts[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	AUTO_ARRFREE struct address_range *gaps = unwind_builder_gaps(builder);
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(plts); i++) {
		if (!load_image_section(elf, plts[i], &header) ||
		    unwind_builder_find(builder, header.sh_addr).kind != UNWIND_NO_RULE)
			continue;

		uint64_t size =
			MIN(header.sh_size, load_image_at(&builder->image, header.sh_addr).left);

		host_arch.add_plt_rules(
			&builder->file,
			(struct address_range){ header.sh_addr, header.sh_addr + size });
	}
	array_for_each(gap, gaps)
		host_arch.add_signal_rules(&builder->file, *gap);
	unwind_builder_commit(builder);
}

/* The rarely run part of a function has a symbol, but is jumped to and not called. */
static bool is_fragment(const char *name)
{
	return !name || strstr(name, ".cold") || strstr(name, ".__part.");
}

static void find_functions(Elf *elf, const char *section_name, const struct address_range *gaps,
			   uint64_t **functions)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(load_image_section(elf, section_name, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
		    address_ranges_find(gaps, symbol.st_value) &&
		    !is_fragment(elf_strptr(elf, header.sh_link, symbol.st_name)))
			arrput(*functions, symbol.st_value);
	}
}

/* In a C library. Reading the names of a large library's symbols would take long. */
static uint64_t find_abort(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(load_image_section(elf, ".dynsym", &header), NULL);
	GElf_Sym symbol;

	if (!data || data->d_size / sizeof(symbol) > MOST_LIBC_SYMBOLS)
		return 0;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", "abort"))
			return symbol.st_value;
	return 0;
}

static void add_functions(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE struct address_range *gaps = unwind_builder_gaps(builder);
	AUTO_ARRFREE uint64_t *functions = NULL;
	GElf_Ehdr header = {};

	gelf_getehdr(elf, &header);
	find_functions(elf, ".symtab", gaps, &functions);
	find_functions(elf, ".dynsym", gaps, &functions);
	host_arch.add_code_rules(&builder->file,
				 &(struct undescribed_code){ gaps, functions, header.e_entry,
							     find_abort(elf),
							     address_ranges_size(builder->code) });
	unwind_builder_commit(builder);
}

void code_rules_add(struct unwind_builder *builder, Elf *elf)
{
	add_stubs(builder, elf);
	add_functions(builder, elf);
}
