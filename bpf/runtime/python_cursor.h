/* The working memory of a walk of CPython's frames. */
#pragma once

#include "bpf/runtime/python_layout.h"
#include "bpf/runtime/steps.h"

#define PYTHON_THREAD_KEYS 32
/* Of each text, what is read at every sample where a code object has no serial number. */
#define PYTHON_GLANCE_BYTES 256
/* Any offset in a layout, and then a word. */
#define PYTHON_OBJECT_BYTES (256 + sizeof(__u64))

struct python_cursor {
	/* The one whose frames are being taken, or 0 between two. */
	__u64 thread_state;
	/* The one that CPython binds to the thread. */
	__u64 own_state;
	/* Where the search for the thread's states in other interpreters has got to. */
	__u64 interpreter;
	__u64 next_interpreter;
	__u64 candidate;
	__u32 visits_left;
	bool own_state_is_taken;
	bool has_subinterpreters;

	/* 3.10: by how many the frames outnumber the C frames, and whether that is being counted.
	 */
	bool counts_surplus;
	bool knows_surplus;
	/* The last python_frame_result. */
	__u8 result;
	__u32 surplus;
	/* Where this thread state's frames begin in the runtime_stack. */
	__u32 first_depth;
	/* The place of a native frame, for python_skip_new_c_frame(). */
	__u32 native;

	__u64 frame;
	__u64 c_frame;
	__u64 entry_frame;
	/* Those of the next run of the loop, outwards. */
	__u64 outer_frame;
	__u64 outer_c_frame;

	/* See python_begin_epoch(). */
	__u64 epoch;
	__u32 next_version;

	/* The last code object that was looked up. */
	__u64 code;
	__u64 code_hash;
	/* Since 3.11: how many instructions it has, and the first at which a frame is set up. */
	__u32 code_length;
	__u32 first_traceable;
	/* For code that is yet to be read. */
	__u64 version_key;
	/* The last file name that was glanced at in this sample. */
	__u64 file;
	__u64 file_glance;
	__u8 code_bytes[PYTHON_OBJECT_BYTES];
	union {
		/* The values of the thread's first pthread keys, among other words. */
		__u64 key_words[2 * PYTHON_THREAD_KEYS];
		__u64 glance[2 * PYTHON_GLANCE_BYTES / sizeof(__u64)];
	};
	/* What was read last of some other object. */
	__u64 words[3];
};

/* 0 if it cannot be read. The kernel checks a read into the stack in fewer instructions. */
static __always_inline __u64 python_read_word(struct scratch *scratch, __u64 address)
{
	__u64 word;

	read_user_word(scratch, address, &word);
	return word;
}
