/* The interpreters whose frames the BPF program can walk. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "bpf/runtime_types.h"

/* What a file was found to hold. */
struct runtime_finding {
	/* For people, such as "Python 3.12" or "a debug build of Python 3.12". */
	char title[60];
	/* Otherwise only the kind is set in @runtime. */
	uint32_t supported;
	struct runtime runtime;
};

struct runtime_support {
	/* In the names of its files. A file that is large enough may hold it under any name. */
	const char *file_name_part;
	uint64_t smallest_file;
	const char *mapping;
	/* For people: the versions and builds that work. */
	const char *supported;
	/* Returns whether @elf holds the interpreter. */
	bool (*inspect)(Elf *elf, struct runtime_finding *finding);
	/* The line of an instruction, or 0. It trusts nothing in @code or @lines. */
	uint32_t (*find_line)(const struct code_text *code, struct cursor lines,
			      uint32_t instruction);
};

extern const struct runtime_support python_support;

/* NULL for a @kind that does not exist. */
const struct runtime_support *runtime_support(uint32_t kind);

/* A guess that reads nothing, and spares most files an inspection. */
bool runtime_may_be_in(const char *path, uint64_t size);

/* Parses @elf, so it is for the worker only. Returns whether it holds an interpreter. */
bool runtime_inspect(Elf *elf, struct runtime_finding *finding);

/* For inspect(): a symbol that @elf defines. */
bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol);
