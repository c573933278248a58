#include "arch/arch.h"

#include <gelf.h>

#include "arch/arm64/arch.h"
#include "arch/x86_64/arch.h"
#include "base/memory.h"

static const struct arch *const architectures[] = { &arch_arm64, &arch_x86_64 };

const struct arch *arch_of_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i]->machine == machine)
			return architectures[i];
	return NULL;
}

const struct arch *arch_of_elf(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	return arch_of_machine(header.e_machine);
}
