/* What the BPF program and user space both see of runtimes. */
#pragma once

#include <linux/types.h>

#include "bpf/runtime/table.h"

#define MAX_CODE_NAME_BYTES 1024
#define MAX_CODE_FILE_BYTES 4096
#define MAX_CODE_LINES_BYTES 16384

/* Code is announced anew after this many bytes of other code, so that user space may forget. */
#define CODE_EPOCH_BYTES (2 << 20)

#define RUNTIME_LAYOUT_BYTES 240
/* No runtime fits in a smaller file. */
#define SMALLEST_RUNTIME_FILE (2 << 20)

/* A file that holds a runtime. The BPF program is safe with any values here. */
struct runtime {
	__u32 kind;
	/* The function that runs bytecode, as a range in the file. See weave.h. */
	__u32 loop_offset;
	__u32 loop_size;
	/* Where it calls another for the instructions' handlers: that one, which is left out. */
	__u32 inner_loop_offset;
	__u32 inner_loop_size;
	__u32 padding;
	/* A struct NAME_layout. */
	__u64 layout[RUNTIME_LAYOUT_BYTES / sizeof(__u64)];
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
	/* Bytes for each code point, or 0 for UTF-8. */
	__u8 name_width;
	__u8 file_width;
	__u8 runtime;
	/* The runtime's own number for the line table's encoding. */
	__u8 lines_format;
	/* Its only text is an array of code_link, in the place of the line table. */
	__u16 is_chain;
};

static inline __u64 code_packed_size(const struct code_text *code)
{
	return sizeof(*code) + code->name_size + code->file_size + code->lines_size;
}

/*
 * A set of labels is announced as code whose @first_line is their number. In the place of its line
 * table stand the names and values that could be read, in turn, each after a byte with its size.
 */
#define MAX_SAMPLE_LABELS 32
#define MAX_LABEL_BYTES 255

#define MAX_CHAIN_LINKS 128

/* A chain stands for a function and the calls inlined in it. Its links are innermost first. */
struct code_link {
	__u64 hash;
	__u64 position;
};

/* Below its tag, an interpreter's frame is the top of its code's hash, then a position in it. */
#define CODE_ID_BITS 44
#define CODE_POSITION_BITS 16
/* Any other position is the index of an instruction, plus one. */
#define CODE_POSITION_START 0
#define CODE_POSITION_UNKNOWN 0xffffffffU
/* A frame has this for any position that it has no room for. A link has room for all. */
#define CODE_POSITION_MASK ((1U << CODE_POSITION_BITS) - 1)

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
	return ~frame & CODE_POSITION_MASK ? frame & CODE_POSITION_MASK : CODE_POSITION_UNKNOWN;
}

_Static_assert(sizeof(struct runtime) == 264 && sizeof(struct code_text) == 24, "shared with BPF");
