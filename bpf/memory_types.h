/* What --memory keeps, as the BPF program and user space both see it. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* One page of each aligned block is chosen, and stands for all of it. */
#define BLOCK_SHIFT 16
#define BLOCK_BYTES (1ULL << BLOCK_SHIFT)

/* Minor and major. */
#define FAULT_EVENTS 2
/* A sweep is due once this part of a table may be stale. */
#define STALE_PART 4

/* Under --memory a count's state is made of these bits. */
enum page_state {
	PAGE_OF_FILE = 1,
	/* Still resident at a sweep. Without this, the count is of pages as they were touched. */
	PAGE_HELD = 2,
	/* Held as it ended, by a process that was to be recorded or that the OOM killer chose. */
	PAGE_AT_EXIT = 4,
	PAGE_AT_OOM_KILL = 8,
};

struct memory_settings {
	/* Of regions or of owners, whichever is less. 0 without --memory. */
	__u32 capacity;
	__u16 page_shift;
	/* Or only those that change pages, each by its own tracepoint. */
	__u16 traces_all_calls;
	/* By how many bytes the kernel's count of a process's pages can lag. */
	__u64 rss_lag;
	__u64 salt;
};

/* Sums since the start. */
struct memory_losses {
	/* Became resident, and are not followed: a table was full, or their address is unknown. */
	__u64 full_bytes;
	__u64 unplaced_bytes;
	/* Faults, allocations, system calls and exits that were not seen, or not followed to their
	 * end. */
	__u64 missed_events;
};

struct memory_control {
	struct memory_losses losses;
	/* At most this many entries are of processes that are gone, and wait for a sweep. */
	__u64 stale_entries;
};

enum range_action {
	/* All blocks get the owner. */
	RANGE_CLAIM,
	/* Those get it that are resident and have none. */
	RANGE_ADOPT,
	/* Stops at the first that could be adopted. */
	RANGE_SEEK,
	RANGE_FORGET,
	/* Forgets those that are not resident. */
	RANGE_FORGET_ABSENT,
	RANGE_MOVE,
};

/* Addresses of the current process that are being worked through. */
struct page_range {
	__u64 process;
	__u64 start;
	__u64 end;
	__u64 owner;
	/* Blocks: those that may still get the owner, that were given it, and that found no room.
	 */
	__u64 allowed;
	__u64 claimed;
	__u64 refused;
	/* A run of blocks that one owner has lost. */
	__u64 loser;
	__u64 lost;
	/* RANGE_MOVE: by how far, and the mapping there. */
	__u64 distance;
	__u64 new_start;
	__u64 new_end;
	__u32 action;
	__u16 absent_blocks;
	__u8 state;
	bool forgot_file_pages;
	/* Whether the mapping at hand can be probed. Reading a device's memory can have effects. */
	bool is_plain_memory;
};
