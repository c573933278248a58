/* A perf-PID.map that is read while it grows gives the same names as one that is read at once. */
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "symbol/jit_map.h"

#define ADDRESSES 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void grow(struct jit_map *map, int fd, const uint8_t *data, size_t size)
{
	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	jit_map_update(map, fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct jit_map *in_steps = jit_map_create(), *at_once = jit_map_create();
	const uint8_t *newline = size ? memrchr(data, '\n', size / 2) : NULL;

	grow(in_steps, fd, data, newline ? newline + 1 - data : 0);
	grow(in_steps, fd, data, size);
	jit_map_update(at_once, fd);
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		if (strcmp(jit_map_find(in_steps, address) ?: "",
			   jit_map_find(at_once, address) ?: "") != 0)
			abort();
	}
	jit_map_destroy(in_steps);
	jit_map_destroy(at_once);
	return 0;
}
