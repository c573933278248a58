/* Where the loaded BPF programs lie. kallsyms gives only their starts, and leaves some code out. */
#pragma once

#include "binary/load_image.h"

/* An stb_ds array, which is empty without CAP_SYS_ADMIN. */
struct address_range *bpf_extents_read(void);
