/* The working memory for walking an interpreter's frames. */
#pragma once

#include "bpf/weave.h"

#define MAX_RUNTIMES 1024
#define CODE_CACHE_BITS 14
#define SEARCH_CACHE_BITS 6
#define THREAD_KEYS 32
#define FOREIGN_BYTES (2 << 20)
#define LARGEST_SPAN_BYTES (MAX_CODE_LINES_BYTES + STACK_PAGE_SIZE)
/* Any offset in a layout, and then a word. */
#define OBJECT_BYTES (256 + sizeof(__u64))

/* CPUs share these with no lock: an entry that two have written half each matches no key. */
struct cached_code {
	__u64 key_xor_hash;
	__u64 hash;
};

/* Which interpreter a process or a thread was last found to run, if any. */
struct cached_search {
	__u64 key;
	__u32 source;
	__u32 last_jiffy;
};

/* Whole pages of another task's memory. */
struct foreign_span {
	__u64 visit;
	__u64 start;
	__u64 end;
	/* Their address in the kernel, or 0 if they cannot be read. */
	__u64 copy;
};

struct foreign_memory {
	/* Counts the tasks looked at. Always 0 in a lane that walks the current one. */
	__u64 visit;
	__u64 used;
	__u64 missing_start;
	__u64 missing_end;
};

struct python_cursor {
	__u64 thread_id_offset;
	__u64 thread_state;
	__u64 frame;
	__u64 c_frame;
	/* Those of the next run of the loop, outwards. */
	__u64 outer_frame;
	__u64 outer_c_frame;
	/* How many more frames there are than C frames. */
	__s32 surplus;
	/* Where the frames of this run of the loop begin among the stack's. */
	__u32 run_start;
	/* The last code object that was looked up, which is still in @code_bytes. */
	__u64 code;
	__u64 code_hash;
	__u8 frame_bytes[OBJECT_BYTES];
	__u8 code_bytes[OBJECT_BYTES];
};

struct runtime_scratch {
	/* The file of the thread's interpreter, or 0. */
	__u32 source;
	struct runtime runtime;
	struct cached_search searches[1 << SEARCH_CACHE_BITS];
	__u64 search_address;
	struct foreign_memory foreign;
	/* Tells this program in this process from all others. The second also changes at each
	 * drain. */
	__u64 program_key;
	__u64 process_key;

	__u64 thread_pointer;
	/* The values of the thread's first pthread keys, among other words. */
	__u64 key_words[2 * THREAD_KEYS];
	union {
		struct python_cursor python;
	};

	struct weave weave;
	struct runtime_stack stack;
	__u64 code_size;
	/* Some of its texts could not be read. */
	bool code_is_partial;
	union {
		struct code_record record;
		__u64 natives[MAX_USER_FRAMES];
	};
};
