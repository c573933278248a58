/* The working memory for walking runtimes' frames. */
#pragma once

#include "bpf/weave.h"

/* One runtime in the thread at hand. */
struct runtime_state {
	struct runtime file;
	__u64 source;
	/* Where the file's first byte would be, going by the mapping of its code. */
	__u64 file_address;
	/* Set as each walk meets the runtime, for its steps to clear. */
	bool is_new_walk;
};

/* Each is a struct NAME_cursor, which keeps its contents from one sample to the next. */
struct runtime_cursors {
#define RUNTIME_CURSOR_ROOM(name, bytes, ...) __u64 name[(bytes) / sizeof(__u64)];
	FOR_EACH_RUNTIME(RUNTIME_CURSOR_ROOM)
};

struct runtime_scratch {
	struct runtime_state states[RUNTIME_KINDS];
	struct runtime_cursors cursors;
	struct weave weave;
	__u64 code_size;
	/* Some of its texts could not be read. */
	bool code_is_partial;
	/* Other uses share these two: see struct scratch. */
	__u64 source_without_path[__builtin_offsetof(struct source_record, names) / sizeof(__u64)];
	union {
		struct code_record record;
		__u64 natives[MAX_USER_FRAMES];
	};
	struct runtime_stack stack;
};
