/*
 * The kernel's types, as far as the BPF program reads them. libbpf searches all that it is given
 * once for each of the program's, which for the whole kernel takes as long as the verifier.
 */
#pragma once

struct btf;

/* NULL where it has none. */
struct btf *kernel_types_read(void);

/* The types of @kernel that those of @program may stand for, with all that they contain. */
struct btf *kernel_types_select(const struct btf *kernel, const struct btf *program);
