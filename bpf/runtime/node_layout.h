/* Where a build of V8 keeps things. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

#define NODE_MOST_OPCODES 224

/* A field is given as its index among its object's words, unless it is said to be in bytes. */
struct node_layout {
	/* The first word of the builtins, by which a copy of them is known. */
	__u64 builtins_word;
	/* In the file. Where V8 can copy them, they start at @builtins_page. */
	__u32 builtins_offset;
	__u32 builtins_page;
	__u32 builtins_end;

	/* Instance types. */
	__u16 script_type;
	__u16 debug_info_type;
	__u16 scope_type;
	__u16 bytecode_type;
	__u16 bytes_type;
	/* Of the object that holds machine code. */
	__u16 instructions_type;

	/* Frame types, or 0 where there is none. */
	__u8 wasm_frame;
	__u8 wasm_segment_frame;
	__u8 regexp_frame;

	__u8 function_shared;
	__u8 shared_scope;
	__u8 shared_script;
	/* The last that is read. The function's number in its script is in the same word. */
	__u8 shared_flags;
	/* The first word of a ScopeInfo that has no fixed place. */
	__u8 scope_locals;
	__u8 bytecode_positions;
	__u8 bytecode_header_bytes;
	/* The low bits of a position table's code offsets that are flags. */
	__u8 position_flag_bits;

	__u8 instructions_header_bytes;
	/* 0 where a Code holds its instructions itself. */
	__u8 code_start;
	/* Deoptimization data, or baseline code's bytecode. The table of positions follows it. */
	__u8 code_data;
	__u8 code_flags_byte;
	__u8 code_size_byte;
	__u8 baseline_kind;

	/* Elements of the deoptimization data. The function and its inlined calls follow the id. */
	__u8 deopt_literals;
	__u8 deopt_id;
	__u8 deopt_wraps_shared;
	/* Of what a regular expression's frame points to. */
	__u8 regexp_source;

	/* By opcode: 4 bits of size, and 2 that count the operand bytes which no prefix widens. */
	__u8 bytecode_sizes[NODE_MOST_OPCODES / 2];
	__u8 bytecode_fixed_bytes[NODE_MOST_OPCODES / 4];
};

/* In code_text.lines_format. */
enum node_code_kind {
	NODE_FUNCTION,
	NODE_REGEXP,
	NODE_WASM,
};

/* An announced name or file is a row of pieces. Each opens with a __u16: its size, and this bit. */
#define NODE_PIECE_IS_WIDE 0x8000

/* Announced in place of a line table: where the function starts. A frame's position is its line. */
struct node_place {
	/* From 1. With no first line, the offset in the script. */
	__u32 column;
	/* The line is missing only because the script has not been read that far yet. */
	__u32 is_early;
};
