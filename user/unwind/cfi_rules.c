#include "unwind/cfi_rules.h"

#include "base/containers.h"
#include "binary/eh_frame.h"

/* With more functions than this, reading the code of each would take too long. */
#define MAX_DOUBTED_FUNCTIONS 20000

static void add_function(struct unwind_builder *builder, Dwarf_CFI *cfi,
			 struct address_range function, bool may_doubt)
{
	for (Dwarf_Addr address = function.start, end; address < function.end; address = end) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct cfi_row row = { function, .may_doubt = may_doubt };

		if (dwarf_cfi_addrframe(cfi, address, &frame))
			return;
		row.frame = frame;
		row.return_column = dwarf_frame_info(frame, NULL, &end, &row.is_signal);
		if (row.return_column < 0 || end <= address)
			return;
		row.range = (struct address_range){ address, MIN(end, function.end) };
		if (!host_arch.add_cfi_rules(&builder->file, &row))
			return;
	}
}

void cfi_rules_add_eh_frame(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE struct address_range *functions = eh_frame_functions(elf);
	Dwarf_CFI *cfi = functions ? dwarf_getcfi_elf(elf) : NULL;

	if (!cfi)
		return;
	array_for_each(function, functions)
		add_function(builder, cfi, *function, arrlen(functions) <= MAX_DOUBTED_FUNCTIONS);
	dwarf_cfi_end(cfi);
	unwind_builder_commit(builder);
}

void cfi_rules_add_debug_frame(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE struct address_range *functions = NULL;
	GElf_Shdr header;
	Dwarf_CFI *cfi;
	Dwarf *dwarf;

	if (!load_image_section(elf, ".debug_frame", &header))
		return;
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	cfi = dwarf_getcfi(dwarf);
	if (cfi)
		functions = debug_frame_functions(elf);
	array_for_each(function, functions)
		if (unwind_builder_find(builder, function->start).kind == UNWIND_NO_RULE)
			add_function(builder, cfi, *function, false);
	dwarf_end(dwarf);
	unwind_builder_commit(builder);
}
