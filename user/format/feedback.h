/* The samples of one program, in the terms of the tools that build it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct feedback_frame {
	/* Mangled. */
	const char *name;
	uint32_t line, start_line, discriminator;
};

/* One instruction. */
struct feedback_place {
	/* The physical function, then the calls inlined in it. */
	const struct feedback_frame *frames;
	size_t depth;
	/* As BOLT spells it, or "". */
	const char *symbol;
	uint32_t symbol_offset;
};

struct feedback_sample {
	const struct feedback_place *place;
	/* The call that led there; NULL if that is not in the program. */
	const struct feedback_place *caller;
	uint64_t count;
};

/*
 * Each takes an stb_ds array, in which the samples of one place are next to each other, and returns
 * the sum of the counts that it could place.
 */

/* The text that clang's -fprofile-sample-use reads. */
uint64_t autofdo_write(const struct feedback_sample *samples, FILE *out);
/* The text that llvm-bolt's -data reads, in its form without branch records. */
uint64_t bolt_write(const struct feedback_sample *samples, FILE *out);

/* Both formats part their fields by spaces. */
static inline bool feedback_is_name(const char *name)
{
	for (const char *byte = name; *byte; byte++) {
		if ((unsigned char)*byte <= ' ' || *byte == '\\' || *byte == '\177')
			return false;
	}
	return *name && *name != '[' && *name != '#';
}
