/* Where a build of CPython keeps things. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

/* What ties a version's frames to the C stack. */
enum python_linkage {
	/* 3.10: each frame object has a C frame of its own, in a second chain. */
	PYTHON_PAIRED_CHAINS,
	/* 3.11 and 3.12: each C frame points to the innermost of the frames that it runs. */
	PYTHON_C_FRAMES,
	/* 3.13: the chain of frames passes through an entry frame on the C stack. */
	PYTHON_ENTRY_FRAMES,
};

/* Offsets in CPython's structs. A size covers the fields that are read. */
struct python_layout {
	__u8 linkage;
	__u8 thread_id;
	__u8 thread_frame;
	__u8 thread_c_frame;
	__u8 c_frame_current;
	__u8 c_frame_previous;
	__u8 frame_size;
	__u8 frame_previous;
	__u8 frame_code;
	__u8 frame_instruction;
	__u8 frame_owner;
	/* Since 3.11 the instructions begin here. */
	__u8 code_size;
	__u8 code_first_line;
	__u8 code_name;
	__u8 code_file;
	__u8 code_lines;
	__u8 code_first_traceable;
	/* 0 where there is none. */
	__u8 code_version;
	__u8 ascii_text;
	__u8 other_text;
};

/* The same in every version. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_TYPE_SIZES 32
#define PYTHON_BYTES_TEXT 32
#define PYTHON_STRING_LENGTH 16
#define PYTHON_STRING_STATE 32
#define PYTHON_STRING_WIDTH_UNIT 4
#define PYTHON_STRING_COMPACT 32
#define PYTHON_STRING_ASCII 64
#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_OWNED_BY_C_STACK 3
