/* The files that hold what was stripped from a program. Each is NULL where there is none. */
#pragma once

#include "binary/debug_search.h"
#include "binary/elf_file.h"

/* What a file can tell, in rising order. */
enum debug_worth {
	DEBUG_WORTH_NOTHING,
	DEBUG_WORTH_EXPORTS,
	DEBUG_WORTH_SYMTAB,
	DEBUG_WORTH_DWARF,
};

struct debug_file {
	struct elf_file *file;
	/* Where it was found; for the caller to free. */
	char *path;
};

/*
 * The best file that tells more than @program, which is or was at @path, and that has its build id
 * or its debug link's checksum. The search ends at one worth @enough. @program may be NULL.
 */
struct debug_file debug_file_find(const struct debug_search *search, const struct elf_file *program,
				  const char *path, const char *build_id, enum debug_worth enough);

/* The file into which dwz moved what several debug files share. @path is the debug file's. */
struct elf_file *debug_file_find_shared(const struct debug_search *search, const char *path,
					const char *link, const char *build_id);

/* MiniDebugInfo: the symbols that are not exported, compressed within the program. */
struct elf_file *debug_file_embedded(const struct elf_file *program);
