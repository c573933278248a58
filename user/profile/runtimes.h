/* The languages whose frames a profile marks by their mapping. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "bpf/runtime/table.h"

struct runtime_language {
	const char *mapping;
	/* For people. */
	const char *name;
	/* As 0xRRGGBB. */
	uint32_t colour;
};

static inline const struct runtime_language *runtime_language(enum runtime_kind kind)
{
#define RUNTIME_LANGUAGE(name, room, ...) { __VA_ARGS__ },
	static const struct runtime_language languages[] = { FOR_EACH_RUNTIME(RUNTIME_LANGUAGE) };
#undef RUNTIME_LANGUAGE

	return &languages[kind];
}

/* The runtime_kind whose frames have the mapping @path, or -1 for native and plain JIT code. */
static inline int mapping_runtime(const char *path)
{
	for (int kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (!strcmp(path, runtime_language(kind)->mapping))
			return kind;
	}
	return -1;
}
