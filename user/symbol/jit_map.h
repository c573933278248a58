/* The names that a JIT compiler writes to perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include <stdint.h>

struct jit_map;

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/* Reads what was added to the file since the last call, or all of it if it was written anew. */
void jit_map_update(struct jit_map *map, int fd);

/* The latest entry that holds @address, or NULL. Valid until the next update. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);
