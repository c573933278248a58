#include "capture/runtime_calls.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "bpf/runtime/table.h"

#define FUNCTION_PREFIX(name, ...) #name "_",

static bool is_unloaded(const char *function, uint64_t runtimes)
{
	static const char *const prefixes[] = { FOR_EACH_RUNTIME(FUNCTION_PREFIX) };

	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (!strncmp(function, prefixes[kind], strlen(prefixes[kind])))
			return !(runtimes & 1U << kind);
	}
	return false;
}

static void unlink_section(char *object, const Elf64_Shdr *sections, const Elf64_Shdr *section,
			   uint64_t runtimes)
{
	const Elf64_Shdr *table = &sections[section->sh_link];
	const Elf64_Sym *symbols = (const void *)(object + table->sh_offset);
	const char *names = object + sections[table->sh_link].sh_offset;
	Elf64_Rel *relocations = (void *)(object + section->sh_offset);
	size_t stub = 0;

	while (strcmp(names + symbols[stub].st_name, "unloaded_step") != 0)
		stub++;
	for (size_t i = 0; i < section->sh_size / sizeof(*relocations); i++) {
		Elf64_Xword *info = &relocations[i].r_info;

		if (ELF64_R_TYPE(*info) == R_BPF_64_32 &&
		    is_unloaded(names + symbols[ELF64_R_SYM(*info)].st_name, runtimes))
			*info = ELF64_R_INFO(stub, R_BPF_64_32);
	}
}

void runtime_calls_unlink(void *object, uint64_t runtimes)
{
	const Elf64_Ehdr *header = object;
	const Elf64_Shdr *sections = (const void *)((char *)object + header->e_shoff);

	for (size_t i = 0; i < header->e_shnum; i++) {
		if (sections[i].sh_type == SHT_REL)
			unlink_section(object, sections, &sections[i], runtimes);
	}
}
