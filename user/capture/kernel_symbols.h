/*
 * Has the kernel look its own addresses up. Reading all of kallsyms takes longer than the rest of a
 * short recording, and megabytes.
 */
#pragma once

#include "capture/sampler.h"

struct kernel_symbol_name {
	char *name;
	/* Such as "ext4.ko", or NULL. */
	char *module;
};

/* Whether kallsyms shows us addresses. Where it does not, we are not meant to have names. */
bool kernel_shows_symbols(void);

/*
 * Returns false where only kallsyms can tell, which is so for all of a function or none of it. All
 * calls come from one thread, of any choice.
 */
bool sampler_name_kernel_address(struct sampler *sampler, uint64_t address,
				 struct kernel_symbol_name *found);
void kernel_symbol_name_deinit(struct kernel_symbol_name *found);
