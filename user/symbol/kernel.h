/* The names of the kernel's code, its modules' and its BPF programs', from kallsyms. */
#pragma once

#include "binary/load_image.h"

/* Each changes whenever such code is loaded or unloaded, and is 0 where that cannot be known. */
struct kernel_versions {
	uint64_t modules;
	uint64_t programs;
};

/* Zeroed, it has not been read. */
struct kernel_names {
	/* stb_ds arrays. The symbols are by rising address. */
	struct kernel_symbol *symbols;
	char *text;
	/* By owner, the offset in the text of a file name such as "ext4.ko", or 0. */
	uint32_t *modules;
	/* The kernel's own code, which never changes. */
	struct address_range core;
	uint64_t read_at_ns;
	struct kernel_versions versions;
};

void kernel_names_deinit(struct kernel_names *names);

/*
 * Reads @kallsyms the first time, and again, at most twice a second, when one of @addresses lies in
 * code that may have changed. Fails with -EPERM where the file hides its addresses.
 */
int kernel_names_update(struct kernel_names *names, int kallsyms, struct kernel_versions versions,
			const uint64_t *addresses, size_t count);

/* NULL where unknown. @programs are the extents of BPF programs, as far as they are known. */
const char *kernel_names_find(const struct kernel_names *names, uint64_t address,
			      const struct address_range *programs, size_t program_count);

/* Such as "ext4.ko", for an address that has a name. "" where it is in no module. */
const char *kernel_names_module(const struct kernel_names *names, uint64_t address);
