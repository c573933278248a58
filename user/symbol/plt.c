/* Linkers order and shape their stubs differently, but each jumps through its function's slot. */
#include "symbol/plt.h"

#include "base/containers.h"

struct plt_section {
	uint64_t address;
	struct cursor bytes;
	size_t stub_size;
};

struct plt_slot {
	uint64_t key;
	/* NULL for an ifunc, whose @resolver has the name. */
	const char *name;
	uint64_t resolver;
};

static uint64_t section_size(Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) ? header.sh_size : 0;
}

static int compare_sizes(const void *left, const void *right)
{
	uint64_t a = section_size(*(Elf_Scn *const *)left),
		 b = section_size(*(Elf_Scn *const *)right);

	return (a < b) - (a > b);
}

/* Nearly all stubs' slots are in .rela.plt, and .rela.dyn can have a thousand times as many. */
static void list_relocations(struct plt *plt)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(plt->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			arrput(plt->unread, section);
	}
	if (plt->unread)
		qsort(plt->unread, arrlenu(plt->unread), sizeof(void *), compare_sizes);
}

void plt_init(struct plt *plt, Elf *elf)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	*plt = (struct plt){ elf, arch_of_elf(elf) };
	if (!plt->arch)
		return;
	list_relocations(plt);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf_Data *data =
			elf_getdata(load_image_section(elf, names[i], &header), NULL);

		if (!data || !data->d_buf)
			continue;

		struct cursor bytes = { data->d_buf, data->d_size };
		size_t skipped = plt->arch->plt_header_size ? plt->arch->plt_header_size(bytes) : 0;

		bytes = cursor_at(bytes, skipped);
		arrput(plt->sections, ((struct plt_section){ header.sh_addr + skipped, bytes,
							     plt->arch->plt_stub_size(bytes) }));
	}
}

void plt_deinit(struct plt *plt)
{
	arrfree(plt->sections);
	hmfree(plt->slots);
	arrfree(plt->unread);
}

static void read_relocations(struct plt *plt, Elf_Scn *section)
{
	GElf_Shdr header = {};

	gelf_getshdr(section, &header);

	Elf_Scn *symbol_section = elf_getscn(plt->elf, header.sh_link);
	Elf_Data *symbols = elf_getdata(symbol_section, NULL);
	Elf_Data *relocations = elf_getdata(section, NULL);
	GElf_Shdr symbols_header = {};
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbols_header);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		struct plt_slot slot = { relocation.r_offset, NULL, relocation.r_addend };

		if ((type == plt->arch->plt_relocation || type == plt->arch->got_relocation) &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			slot.name = elf_strptr(plt->elf, symbols_header.sh_link, symbol.st_name);
		if ((slot.name && *slot.name) || type == plt->arch->ifunc_relocation)
			hmputs(plt->slots, slot);
	}
}

static const struct plt_slot *find_slot(struct plt *plt, uint64_t address)
{
	while (hmgeti(plt->slots, address) < 0 && arrlen(plt->unread))
		read_relocations(plt, arrpop(plt->unread));
	return hmgetp_null(plt->slots, address);
}

static const struct plt_slot *slot_of_stub(struct plt *plt, const struct plt_section *section,
					   uint64_t stub)
{
	struct cursor code = cursor_at(section->bytes, stub);

	code.left = MIN(code.left, section->stub_size);
	for (size_t at = 0; at < code.left; at++) {
		uint64_t target =
			plt->arch->plt_slot(cursor_at(code, at), section->address + stub + at);
		const struct plt_slot *slot = target ? find_slot(plt, target) : NULL;

		if (slot)
			return slot;
	}
	return NULL;
}

const char *plt_find(struct plt *plt, const struct symbol_table *symbols, uint64_t address)
{
	array_for_each(section, plt->sections) {
		uint64_t offset = address - section->address;

		if (offset >= section->bytes.left)
			continue;

		const struct plt_slot *slot =
			slot_of_stub(plt, section, offset - offset % section->stub_size);

		if (!slot || slot->name)
			return slot ? slot->name : NULL;

		const struct symbol *resolver = symbol_table_find(symbols, slot->resolver);

		return resolver && resolver->start == slot->resolver ? resolver->name : NULL;
	}
	return NULL;
}
