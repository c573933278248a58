/* The code that comes and goes in the kernel: modules and BPF programs. */
#pragma once

#include "symbol/kernel.h"

/*
 * Returns an stb_ds array of where the BPF programs lie, which is empty without CAP_SYS_ADMIN.
 * kallsyms gives only their starts, and leaves some code out.
 */
struct address_range *loaded_code_read(struct kernel_versions *versions);
