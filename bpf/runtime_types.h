/* What the BPF program and user space both see of interpreters. */
#pragma once

#include <linux/types.h>

#include "bpf/runtime/table.h"

#define MAX_CODE_NAME_BYTES 1024
#define MAX_CODE_FILE_BYTES 4096
#define MAX_CODE_LINES_BYTES 16384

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

/* A file that holds an interpreter. The BPF program is safe with any values here. */
struct runtime {
	__u32 kind;
	/* The function that runs bytecode, as a range in the file. */
	__u32 loop_offset;
	__u32 loop_size;
	union {
		struct python_layout python;
	};
};

/* One interpreted function. Its name, file and line table follow, as the interpreter has them. */
struct code_text {
	/* Of all the rest, so that equal code is one in every process. */
	__u64 hash;
	__u32 first_line;
	/* A text that was too long has size 0. The line table is cut instead. */
	__u16 name_size;
	__u16 file_size;
	__u16 lines_size;
	/* Bytes for each code point. */
	__u8 name_width;
	__u8 file_width;
	__u8 runtime;
	/* The runtime's own number for the line table's encoding. */
	__u8 lines_format;
	__u16 padding;
};

/* Below its tag, an interpreter's frame is the top of its code's hash, then a position in it. */
#define CODE_ID_BITS 44
#define CODE_POSITION_BITS 16
/* Any other position is the index of an instruction, plus one. */
#define CODE_POSITION_START 0
#define CODE_POSITION_UNKNOWN ((1U << CODE_POSITION_BITS) - 1)

static inline __u64 code_id(__u64 hash)
{
	return hash >> (64 - CODE_ID_BITS);
}

static inline __u64 frame_code_id(__u64 frame)
{
	return (frame >> CODE_POSITION_BITS) & ((1ULL << CODE_ID_BITS) - 1);
}

static inline __u32 frame_code_position(__u64 frame)
{
	return frame & CODE_POSITION_UNKNOWN;
}

_Static_assert(sizeof(struct runtime) == 32 && sizeof(struct code_text) == 24, "shared with BPF");
