/* One function at an address, as a file describes it. */
#pragma once

#include <stdint.h>

struct source_frame {
	/* Still mangled, unless there is a @signature. */
	const char *name;
	/* NULL and 0 where unknown. */
	const char *file;
	uint32_t line;
	/* As in struct frame, and NULL or 0 where unknown. */
	uint32_t start_line;
	const char *start_file;
	const char *signature;
	/* Only from elf_names_find_as_linked(). */
	uint32_t discriminator, symbol_offset;
};
