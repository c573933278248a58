/* Linkers order and shape their stubs differently, but each jumps through its function's slot. */
#include "symbol/plt.h"

#include "base/containers.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
/* jmp *disp32(%rip) */
#define JUMP_OPCODE 0x25ff
#define JUMP_OPCODE_SIZE 2
#define JUMP_SIZE 6
#define PUSH_OPCODE 0x68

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

void plt_init(struct plt *plt, Elf *elf)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Ehdr file;
	GElf_Shdr header;

	*plt = (struct plt){ elf };
	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf_Data *data =
			elf_getdata(load_image_section(elf, names[i], &header), NULL);

		if (!data || !data->d_buf)
			continue;

		struct cursor bytes = { data->d_buf, data->d_size };
		/* sh_entsize is often 0. A short stub starts with the jump, and no push follows. */
		bool is_short = cursor_peek(bytes, 0, JUMP_OPCODE_SIZE) == JUMP_OPCODE &&
				cursor_peek(bytes, JUMP_SIZE, 1) != PUSH_OPCODE;

		arrput(plt->sections,
		       ((struct plt_section){ header.sh_addr, bytes,
					      is_short ? SHORT_STUB_SIZE : STUB_SIZE }));
	}
}

void plt_deinit(struct plt *plt)
{
	arrfree(plt->sections);
	hmfree(plt->slots);
}

static void read_relocations(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *symbol_section = elf_getscn(plt->elf, header->sh_link);
	Elf_Data *symbols = elf_getdata(symbol_section, NULL);
	Elf_Data *relocations = elf_getdata(section, NULL);
	GElf_Shdr symbols_header = {};
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbols_header);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		struct plt_slot slot = { relocation.r_offset, NULL, relocation.r_addend };

		if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			slot.name = elf_strptr(plt->elf, symbols_header.sh_link, symbol.st_name);
		if ((slot.name && *slot.name) || type == R_X86_64_IRELATIVE)
			hmputs(plt->slots, slot);
	}
}

static void read_slots(struct plt *plt)
{
	GElf_Shdr header;

	plt->slots_read = true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(plt->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			read_relocations(plt, section, &header);
	}
}

static const struct plt_slot *slot_of_stub(struct plt *plt, const struct plt_section *section,
					   uint64_t stub)
{
	if (!plt->slots_read)
		read_slots(plt);
	for (uint64_t jump = stub; jump + JUMP_SIZE <= stub + section->stub_size; jump++) {
		if (cursor_peek(section->bytes, jump, JUMP_OPCODE_SIZE) != JUMP_OPCODE)
			continue;

		int32_t distance = (int32_t)cursor_peek(section->bytes, jump + JUMP_OPCODE_SIZE, 4);
		uint64_t target = section->address + jump + JUMP_SIZE + distance;
		const struct plt_slot *slot = hmgetp_null(plt->slots, target);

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
