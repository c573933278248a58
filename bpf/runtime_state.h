/* The working memory for walking runtimes' frames. */
#pragma once

#include "bpf/weave.h"

#define RUNTIME_CURSOR_BYTES 1536

/* One runtime in the thread at hand. */
struct runtime_state {
	struct runtime file;
	__u64 source;
	/* Where the file's first byte would be, going by the mapping of its code. */
	__u64 file_address;
	/* Set as each walk meets the runtime, for its steps to clear. */
	bool is_new_walk;
	/* A struct NAME_cursor. It keeps its contents from one sample to the next. */
	__u64 cursor[RUNTIME_CURSOR_BYTES / sizeof(__u64)];
};

struct runtime_scratch {
	struct runtime_state states[RUNTIME_KINDS];
	struct weave weave;
	struct runtime_stack stack;
	__u64 code_size;
	/* Some of its texts could not be read. */
	bool code_is_partial;
	struct code_link chain[MAX_CHAIN_LINKS];
	union {
		struct code_record record;
		__u64 natives[MAX_USER_FRAMES];
	};
};
