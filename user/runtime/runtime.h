/* The runtimes whose frames the BPF program can walk. Their hooks run in the worker only. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "bpf/runtime_types.h"

/* A process that was sampled. It runs on, or is gone, so nothing that is read can be trusted. */
struct runtime_process {
	/* Whether it read all. A read takes some 100 µs, and a request may read 64 MB in all. */
	bool (*read)(uint64_t address, void *bytes, size_t size);
	/* As in struct runtime_state. */
	uint64_t file_address;
};

/* What a file was found to hold. */
struct runtime_finding {
	/* For people, such as "Python 3.12" or "a debug build of Python 3.12". */
	char title[60];
	/* Otherwise only the kind is set in @runtime. */
	uint16_t supported;
	/*
	 * Only a process in which the runtime has started can tell. The file is inspected again,
	 * with the process that announced it and then with each that is seen to run JIT code.
	 */
	uint16_t needs_process;
	struct runtime runtime;
};

/* A code_text with its texts, none of which can be trusted. */
struct announced_code {
	struct code_text text;
	struct cursor name, file, lines;
};

/* One function at a position. The strings are UTF-8, to free, and NULL where unknown. */
struct code_function {
	char *name, *file;
	/* As in struct frame. */
	char *signature;
	uint32_t line, start_line;
};

struct runtime_support {
	/* In the name of the program that starts it, or NULL. */
	const char *program_name_part;
	/*
	 * A glob of its library, from that program's folder, or NULL. An @ stands for the program's
	 * name.
	 */
	const char *libraries;
	/* For people: the versions and builds that work. */
	const char *supported;
	/* None of its own frames is in its file, so a stack with no JIT code lacks nothing. */
	bool runs_only_jit_code;
	/* Returns whether @elf holds the runtime. */
	bool (*inspect)(Elf *elf, struct runtime_finding *finding);
	/* Follows an inspect() that set @needs_process, and clears that once it knows. */
	void (*inspect_process)(Elf *elf, const struct runtime_process *process,
				struct runtime_finding *finding);
	/* Without describe(): the line of an instruction, or 0. */
	uint32_t (*find_line)(const struct code_text *code, struct cursor lines,
			      uint32_t instruction);
	/*
	 * Appends to the stb_ds array @chain the function at @position, then any calls inlined
	 * there, outermost first. Where this is NULL, the name and the file are taken as they are.
	 */
	void (*describe)(const struct announced_code *code, uint32_t position,
			 struct code_function **chain);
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
/* For a @finding that needs a process. */
void runtime_inspect_process(Elf *elf, const struct runtime_process *process,
			     struct runtime_finding *finding);

/* For inspect(): by the versions of its symbols. */
bool runtime_needs_glibc(Elf *elf);

/* For inspect(): a symbol that @elf defines. */
bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol);
/* The same, but also one that it does not export, unless it is stripped. */
bool runtime_find_local_symbol(Elf *elf, const char *name, GElf_Sym *symbol);
/* What to add to a symbol's value, for its address in @process. */
uint64_t runtime_load_bias(Elf *elf, const struct runtime_process *process);
