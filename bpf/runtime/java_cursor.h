/* What the walk of HotSpot's frames works in, and what it knows of the process. */
#pragma once

#include "bpf/runtime/java_layout.h"
#include "bpf/runtime/steps.h"

#define JAVA_HEAPS 3
#define JAVA_HEADER_BYTES 512
#define JAVA_BODY_BYTES 64
#define JAVA_CODE_WINDOW 32
#define JAVA_NAME_WORDS 6
#define JAVA_THREAD_KEYS 32

/* Further results of a step's parts. The return address is not where it should be, and may be a
 * little further up. */
#define JAVA_SEARCH (WALK_DECLINED + 1)
/* The frame is that of the stub through which the JVM calls Java code, which is not shown. */
#define JAVA_CALL_STUB (WALK_DECLINED + 2)
/* An interpreted frame has its link to the caller, but not yet its method. */
#define JAVA_HALF_BUILT (WALK_DECLINED + 3)

/* One of the code cache's parts. */
struct java_heap {
	__u64 start;
	__u64 size;
	/* A byte for each segment: how many to go back, towards the first of its blob. */
	__u64 segment_map;
};

struct java_cursor {
	/* These hold for the process that has this drain_key. */
	__u64 process_key;
	struct java_heap heaps[JAVA_HEAPS];
	__u64 segment_bits;
	__u64 interpreter;
	__u64 interpreter_size;
	__u64 call_stub_return;

	/* These hold for one walk. The frame pointer of the last call from native code, or 0. */
	__u64 call_stub_frame;
	/* How many links the compiled frame's chain has, and its next scope unless that is 0. */
	__u32 links;
	__u32 scope;
	bool follows_stub;

	/* The frame at hand. @pc is the one that a deoptimized frame had before. */
	__u64 pc;
	__u64 blob;
	__u64 frame_size;
	__u64 frame_key;
	__u64 search_start;
	__u64 low;
	__u64 high;
	__u64 table;

	/* The method at hand, and a position in it as a frame has it. */
	__u64 method;
	__u64 position;
	__u64 bytecode;
	__u64 body;
	__u64 pool;
	__u64 class;
	__u64 class_key;
	__u64 code_hash;

	/* What was read last. */
	__u64 word;
	__u64 name_words[JAVA_NAME_WORDS];
	__u8 body_bytes[JAVA_BODY_BYTES + sizeof(__u64)];
	/* The bytes before an address, and then those from it on. */
	__u8 code[2 * JAVA_CODE_WINDOW] __attribute__((aligned(8)));
	union {
		__u8 header[JAVA_HEADER_BYTES + sizeof(__u64)];
		__u64 key_words[2 * JAVA_THREAD_KEYS];
	};
};

#define JAVA_CURSOR(scratch) RUNTIME_CURSOR(java, scratch)
#define JAVA_LAYOUT(scratch) RUNTIME_LAYOUT(java, scratch)

/* A field of the blob, or of the method's body, that was read last. */
#define JAVA_BLOB(type, scratch, field)              \
	FIELD_AT(type, JAVA_CURSOR(scratch)->header, \
		 JAVA_LAYOUT(scratch)->field % JAVA_HEADER_BYTES & -sizeof(type))
#define JAVA_BODY(type, scratch, field)                  \
	FIELD_AT(type, JAVA_CURSOR(scratch)->body_bytes, \
		 JAVA_LAYOUT(scratch)->field % JAVA_BODY_BYTES & -sizeof(type))

/* A number of the constant @size, or 0 where it cannot be read. */
static __always_inline __u64 java_peek(struct scratch *scratch, __u64 address, __u64 size)
{
	__u64 *word = &JAVA_CURSOR(scratch)->word;

	*word = 0;
	read_user(scratch, word, size, address);
	return *word;
}

static __always_inline __u64 java_word(struct scratch *scratch, __u64 address)
{
	return java_peek(scratch, address, sizeof(__u64));
}

static __always_inline __u64 java_static(struct scratch *scratch, __u32 offset)
{
	return java_word(scratch, RUNTIME_STATE(java, scratch)->file_address + offset);
}

VERIFIED_ONCE int java_read_heap(struct scratch *scratch, __u64 index, __u64 address)
{
	if (!scratch || index >= JAVA_HEAPS)
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_heap *heap = &JAVA_CURSOR(scratch)->heaps[index];

	heap->size = 0;
	if (!address)
		return 0;
	heap->start = java_word(scratch, address + layout->heap_memory + layout->space_start);
	heap->size =
		java_word(scratch, address + layout->heap_memory + layout->space_end) - heap->start;
	heap->segment_map =
		java_word(scratch, address + layout->heap_segment_map + layout->space_start);
	JAVA_CURSOR(scratch)->segment_bits =
		java_peek(scratch, address + layout->heap_segment_bits, sizeof(__u32)) % 32;
	return 0;
}

/* Returns false until the JVM has generated its interpreter. */
VERIFIED_ONCE int java_read_process(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 queue = java_static(scratch, layout->interpreter);

	java->process_key = 0;
	java->interpreter = java_word(scratch, queue + layout->queue_start);
	java->interpreter_size = java_peek(scratch, queue + layout->queue_used, sizeof(__u32));
	java->call_stub_return = java_static(scratch, layout->call_stub_return);
	java->table = java_static(scratch, layout->heaps);
	if (!java->interpreter || !java->call_stub_return || !java->table)
		return false;
	if (layout->blob_format == JAVA_BLOB_OFFSETS) {
		for (__u32 i = 0; i < JAVA_HEAPS; i++)
			java_read_heap(scratch, i, i ? 0 : java->table);
	} else {
		java->high = java_peek(scratch, java->table + layout->array_length, sizeof(__u32));
		java->table = java_word(scratch, java->table + layout->array_data);
		for (__u32 i = 0; i < JAVA_HEAPS; i++)
			java_read_heap(scratch, i,
				       i < java->high ?
					       java_word(scratch, java->table + i * sizeof(__u64)) :
					       0);
	}
	java->process_key = scratch->thread.drain_key;
	return true;
}

/* Opens each step. Returns whether the process's code can be walked. Nests three calls. */
static __always_inline bool java_prepare(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);

	if (RUNTIME_STATE(java, scratch)->is_new_walk) {
		RUNTIME_STATE(java, scratch)->is_new_walk = false;
		java->call_stub_frame = 0;
		java->scope = 0;
		java->pool = 0;
		java->follows_stub = false;
	}
	return java->process_key == scratch->thread.drain_key || java_read_process(scratch);
}

static __always_inline const struct java_heap *java_heap_of(const struct java_cursor *java,
							    __u64 address)
{
	for (__u32 i = 0; i < JAVA_HEAPS; i++) {
		if (address - java->heaps[i].start < java->heaps[i].size)
			return &java->heaps[i];
	}
	return NULL;
}

static __always_inline bool java_in_interpreter(const struct java_cursor *java, __u64 address)
{
	return address - java->interpreter < java->interpreter_size;
}
