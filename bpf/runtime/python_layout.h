/* Where a build of CPython keeps things. Shared by BPF and user space. */
#pragma once

#include "bpf/thread_local_types.h"

/* What ties a version's frames to the C stack. */
enum python_linkage {
	/* 3.10: each frame object has a C frame of its own, in a second chain. */
	PYTHON_PAIRED_CHAINS,
	/* 3.11 and 3.12: each C frame points to the innermost of the frames that it runs. */
	PYTHON_C_FRAMES,
	/* Since 3.13: the chain of frames passes through an entry frame on the C stack. */
	PYTHON_ENTRY_FRAMES,
};

/* Offsets in CPython's structs, 0 where a build has none. A size covers the fields that are read.
 */
struct python_layout {
	__u8 linkage;
	/* Since 3.12 a thread's own state is that of the subinterpreter that it has entered. */
	__u8 own_state_is_innermost;
	/* The loop's function calls one handler, and each jumps to the next. */
	__u8 has_tail_calls;
	__u8 frame_size;
	__u8 frame_previous;
	__u8 frame_code;
	__u8 frame_instruction;
	__u8 frame_owner;
	__u8 frame_bytecode_copy;
	__u8 c_frame_current;
	__u8 c_frame_previous;
	/* Since 3.11 the instructions begin here. */
	__u8 code_size;
	__u8 code_first_line;
	__u8 code_name;
	__u8 code_file;
	__u8 code_lines;
	__u8 code_first_traceable;
	/* A number that no other code of the interpreter has, or 0. */
	__u8 code_version;
	/* 3.11 has none, but numbers a function that is called often, and anew if its code changes.
	 */
	__u8 function_version;
	/* A free-threaded build gives each thread a copy of the instructions. */
	__u8 code_bytecode_copies;
	/* sizeof(PyObject) */
	__u8 object_header;
	/* The lowest bit of a str's width, in its state. */
	__u8 string_width_bit;
	__u8 ascii_text;
	__u8 other_text;
	__u8 padding[2];
	__u16 thread_id;
	__u16 thread_frame;
	__u16 thread_c_frame;
	__u32 interpreter_next;
	__u32 interpreter_threads;
	/* From runtime_state's @file_address: the newest interpreter, followed by the main one. */
	__u64 interpreters;
	/* From there too: the version that the main interpreter's next new code will get, or 0. */
	__u64 next_version;
	/* Since 3.15. Before, a pthread key has it. */
	struct tls_variable own_state;
};

/* The same in every version. These count from the end of an object's header. */
#define PYTHON_OBJECT_TYPE (-8)
#define PYTHON_OBJECT_LENGTH 0
#define PYTHON_TYPE_SIZES 16
#define PYTHON_BYTES_TEXT 16
#define PYTHON_STRING_HASH 8
#define PYTHON_STRING_STATE 16

/* A str's hash until it is first asked for. */
#define PYTHON_NO_HASH (~0ULL)

/* From a str's @string_width_bit on. */
#define PYTHON_STRING_WIDTH 7
#define PYTHON_STRING_COMPACT 8
#define PYTHON_STRING_ASCII 16

/* In 3.11. */
#define PYTHON_FRAME_FUNCTION 0
/* How far a code object's version is behind its first line. */
#define PYTHON_VERSION_DISTANCE 24

#define PYTHON_THREAD_NEXT 8
#define PYTHON_THREAD_INTERPRETER 16
#define PYTHON_OWNED_BY_GENERATOR 1
/* This and any higher owner mark an entry frame. */
#define PYTHON_OWNED_BY_C_STACK 3
/* Since 3.14, the low bits of a frame's reference to its code. */
#define PYTHON_REFERENCE_TAGS 3
