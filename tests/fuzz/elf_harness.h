#pragma once

#include <libelf.h>
#include <stdint.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libelf may write to the bytes, so it gets a copy. */
static inline int fuzz_elf(void (*use)(Elf *elf), const uint8_t *data, size_t size)
{
	AUTO_FREE char *copy = xmemdup(data, size);
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory(copy, size);
	if (elf)
		use(elf);
	elf_end(elf);
	return 0;
}
