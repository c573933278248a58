/* What the tests of each architecture's unwind tables do with a library. Include cmocka first. */
#pragma once

#include <fcntl.h>

#include "base/containers.h"
#include "binary/eh_frame.h"
#include "unwind/cfi_rules.h"
#include "unwind/code_rules.h"

/* The bytes are a copy, which a test may damage. */
struct library {
	char *bytes;
	size_t size;
	Elf *elf;
};

struct tally {
	size_t instructions, unknown, wrong, denied_calls;
};

/* @told has the compiler's rules, and @derived those from the instructions. */
typedef void function_comparer(const struct unwind_builder *told,
			       const struct unwind_builder *derived, struct address_range function,
			       struct tally *tally);

static inline struct library load_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	assert_true(fd >= 0);

	size_t size = lseek(fd, 0, SEEK_END);
	char *bytes = xmalloc(size);

	assert_int_equal(pread(fd, bytes, size, 0), size);
	elf_version(EV_CURRENT);
	return (struct library){ bytes, size, elf_memory(bytes, size) };
}

static inline void unload(struct library *library)
{
	elf_end(library->elf);
	free(library->bytes);
}

static inline struct tally compare_with_compiler(Elf *elf, function_comparer *compare)
{
	AUTO_ARRFREE struct address_range *functions = eh_frame_functions(elf);
	CLEANUP(unwind_table_deinit) struct unwind_table first;
	CLEANUP(unwind_table_deinit) struct unwind_table second;
	struct unwind_builder told, derived;
	struct tally tally = { 0 };

	unwind_builder_init(&told, elf);
	cfi_rules_add_eh_frame(&told, elf);
	unwind_builder_init(&derived, elf);
	code_rules_add(&derived, elf);
	array_for_each(function, functions)
		compare(&told, &derived, *function, &tally);
	unwind_builder_finish(&told, &first);
	unwind_builder_finish(&derived, &second);
	return tally;
}
