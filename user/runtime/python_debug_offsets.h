/* CPython's own table of offsets, _Py_DebugOffsets, which opens _PyRuntime since 3.13. */
#pragma once

#include <stdbool.h>

#include "binary/load_image.h"
#include "bpf/runtime/python_layout.h"

/*
 * Fills @layout from the table, and returns whether the rest of the file bears that out. Its
 * @interpreters then count from _PyRuntime.
 */
bool python_read_debug_offsets(Elf *elf, const struct load_image *image, uint32_t version,
			       struct python_layout *layout);
