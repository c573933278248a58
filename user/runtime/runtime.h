/* The runtimes whose frames the BPF program can walk. */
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
	/* In the name of the program that starts it. */
	const char *program_name_part;
	/* A glob of its library, from that program's folder. An @ stands for the program's name. */
	const char *libraries;
	/* For people: the versions and builds that work. */
	const char *supported;
	/* Returns whether @elf holds the runtime. */
	bool (*inspect)(Elf *elf, struct runtime_finding *finding);
	/* The line of an instruction, or 0. It trusts nothing in @code or @lines. */
	uint32_t (*find_line)(const struct code_text *code, struct cursor lines,
			      uint32_t instruction);
};

#define DECLARE_SUPPORT(name, ...) extern const struct runtime_support name##_support;
FOR_EACH_RUNTIME(DECLARE_SUPPORT)

/* NULL for a @kind that does not exist. */
const struct runtime_support *runtime_support(uint32_t kind);

/* A bit for each runtime_kind that a file of this name might start. */
uint32_t runtimes_named_by(const char *path);

/* A guess that reads nothing, and spares most files an inspection. */
bool runtime_may_be_in(const char *path, uint64_t size);

/* Parses @elf, so it is for the worker only. Returns whether it holds a runtime. */
bool runtime_inspect(Elf *elf, struct runtime_finding *finding);

/* For inspect(): a symbol that @elf defines. */
bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol);
