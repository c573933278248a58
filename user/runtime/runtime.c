#include "runtime/runtime.h"

#include "arch/host.h"
#include "base/containers.h"
#include "binary/load_image.h"

#define LIST_SUPPORT(name, ...) &name##_support,
static const struct runtime_support *const supports[] = { FOR_EACH_RUNTIME(LIST_SUPPORT) };

const struct runtime_support *runtime_support(uint32_t kind)
{
	return kind < RUNTIME_KINDS ? supports[kind] : NULL;
}

uint32_t runtimes_named_by(const char *path)
{
	uint32_t kinds = 0;

	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		const char *part = supports[kind]->program_name_part;

		if (part && strstr(basename(path), part))
			kinds |= 1U << kind;
	}
	return kinds;
}

bool runtime_may_be_in(const char *path, uint64_t size)
{
	return size >= SMALLEST_RUNTIME_FILE || runtimes_named_by(path);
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

void runtime_inspect_process(Elf *elf, const struct runtime_process *process,
			     struct runtime_finding *finding)
{
	supports[finding->runtime.kind]->inspect_process(elf, process, finding);
}

uint64_t runtime_load_bias(Elf *elf, const struct runtime_process *process)
{
	CLEANUP(load_image_deinit) struct load_image image;

	load_image_init(&image, elf);
	array_for_each(segment, image.segments) {
		if (segment->flags & PF_X)
			return process->file_address + segment->offset - segment->range.start;
	}
	return 0;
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

bool runtime_find_local_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Scn *section = load_image_section(elf, ".symtab", &header);

	return runtime_find_symbol(elf, name, symbol) ||
	       (section && find_in_table(elf, section, header.sh_link, name, symbol));
}

bool runtime_needs_glibc(Elf *elf)
{
	static const char name[] = "GLIBC_";
	GElf_Shdr header;
	Elf_Data *names = elf_getdata(load_image_section(elf, ".dynstr", &header), NULL);

	return names && names->d_buf && memmem(names->d_buf, names->d_size, name, strlen(name));
}
