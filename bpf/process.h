/*
 * All that a walk asks about the process, beside its memory. The BPF program answers from the
 * kernel's structures, and a replay from a snapshot.
 */
#pragma once

#include "bpf/maps.h"

#define LAST_ADDRESS (~0ULL)

enum locate_result {
	LOCATE_NOT_CODE,
	LOCATE_FOUND,
	LOCATE_NO_ROOM,
};

/* Returns whether a VMA holds @address. Either way the next thing begins at @cursor->end. */
VERIFIED_ONCE int vma_find(struct vma_cursor *cursor, __u64 address);

/* Whether the VMA that was just found is code from a file that could hold a runtime. */
VERIFIED_ONCE int maps_large_code_file(struct vma_cursor *vmas);

/* Sets @scratch->range to the executable memory around @address, and announces its file. */
VERIFIED_ONCE int locate_code(struct scratch *scratch, __u64 address);

/* Sets @scratch->rule, or returns false if the file's table is not there yet. */
VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame);

/* The id by which user space knows the process, or 0. */
VERIFIED_ONCE int process_source(struct scratch *scratch);

/* Fills @scratch->thread. */
VERIFIED_ONCE int describe_thread(struct scratch *scratch);
