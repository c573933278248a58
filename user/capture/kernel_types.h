/*
 * The kernel's types, as far as the BPF program reads them. libbpf copies all that it is given, and
 * searches them once for each of the program's, which for a whole kernel outlasts the verifier.
 */
#pragma once

#include "base/cursor.h"

struct btf;

/*
 * The types in the raw BTF @kernel that those of @program may stand for, with all that they
 * contain. Returns raw BTF in an stb_ds array, or NULL if @kernel is not understood.
 */
uint8_t *kernel_types_select(struct cursor kernel, const struct btf *program);

/* The same of the running kernel. */
uint8_t *kernel_types_for(const struct btf *program);

/* All of them. NULL where it has none. */
struct btf *kernel_types_read(void);
