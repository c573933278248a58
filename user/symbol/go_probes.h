/* Which of a Go program's functions a name means, and where a uprobe counts each call once. */
#pragma once

#include "arch/arch.h"
#include "binary/go_table.h"

/* Whether @symbol is a body of the generic function @name, which has "[...]" or no brackets. */
bool go_is_instance_of_generic(const char *symbol, const char *name);

bool go_is_wrapper(const struct go_table *table, const struct go_function *function);

/*
 * A function that has to grow its stack, or is preempted, starts again. This is the last address at
 * which it has no frame yet: past that check, and to an unwinder still the entry.
 */
uint64_t go_probe_address(const struct go_table *table, const struct go_function *function,
			  const struct load_image *image, const struct arch *arch);
