/* A stopped thread and its process's memory, as tests/support/snapshots.py saves them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/shared.h"

struct snapshot_mapping {
	__u64 start;
	__u64 end;
	__u64 offset;
	bool is_code;
	/* A file to read for it, or NULL. */
	char *path;
	/* NULL where it could not be read. A change to them is not saved. */
	char *bytes;
};

struct snapshot {
	struct unwind_state state;
	__u64 thread_pointer;
	/* An stb_ds array, by address. */
	struct snapshot_mapping *mappings;
	/* Where this is set, it is told of each part of a mapping that is read. */
	void (*note_read)(char *bytes, size_t size, uint64_t address);
};

/* Exits where it cannot. */
struct snapshot snapshot_load(const char *folder);

/* The first that ends above @address, or NULL. */
const struct snapshot_mapping *snapshot_mapping_from(const struct snapshot *snapshot,
						     __u64 address);
bool snapshot_read(const struct snapshot *snapshot, void *to, size_t size, __u64 address);
