/*
 * The file jit-PID.dump, in which a JIT compiler logs each function that it loads, with the time
 * and the source lines. Linux defines it in tools/perf/Documentation/jitdump-specification.txt.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/address_range.h"
#include "symbol/source_frame.h"

struct jit_dump;

/* Reads the writer's memory as it is now. */
typedef bool jit_code_reader(uint64_t address, void *bytes, size_t size);

/* NULL for any other file. Times past @now_ns show that the writer has another clock than ours. */
struct jit_dump *jit_dump_create(int fd, uint64_t now_ns, jit_code_reader *read_code);
void jit_dump_destroy(struct jit_dump *dump);

/*
 * Sets each of @frames to the function that had an address from the start to the end of its span in
 * @times, on CLOCK_MONOTONIC. A zeroed span is any time. The name is "[unknown]" where that is not
 * one function for sure, and NULL where the file never lists the address. The strings are @dump's.
 * It is called once for each @dump.
 */
void jit_dump_name(struct jit_dump *dump, const uint64_t *addresses,
		   const struct address_range *times, size_t count, struct source_frame *frames);
