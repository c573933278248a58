#include "binary/relative_relocations.h"

#include "arch/arch.h"

struct relative_relocations relative_relocations_of(Elf *elf)
{
	Elf_Scn *section = load_image_section(elf, ".rela.dyn", &(GElf_Shdr){});

	return (struct relative_relocations){ elf_getdata(section, NULL),
					      arch_of_elf(elf)->relative_relocation };
}

bool relative_relocations_next(const struct relative_relocations *relocations, int *index,
			       GElf_Rela *relocation)
{
	while (gelf_getrela(relocations->table, (*index)++, relocation)) {
		if (GELF_R_TYPE(relocation->r_info) == relocations->type)
			return true;
	}
	return false;
}
