/* Where a build of HotSpot keeps things, and how its code is announced. Shared with user space. */
#pragma once

#include <linux/types.h>

/* How a code blob's header locates the blob's parts. */
enum java_blob_format {
	/* 8: by offsets from the header. */
	JAVA_BLOB_OFFSETS,
	/* 11 to 21: the code, the scopes and the deoptimization handlers by pointers. */
	JAVA_BLOB_POINTERS,
	/* 25: by offsets, and the scopes and the metadata lie outside the code cache. */
	JAVA_BLOB_SPLIT,
};

/* Offsets in HotSpot's structs, nearly all from gHotSpotVMStructs. */
struct java_layout {
	/* Of static variables, from runtime_state.file_address. */
	__u32 heaps;
	__u32 interpreter;
	__u32 call_stub_return;

	__u16 version;
	__u16 blob_format;
	__u16 array_length;
	__u16 array_data;
	__u16 heap_memory;
	__u16 heap_segment_map;
	__u16 heap_segment_bits;
	__u16 heap_block_size;
	__u16 space_start;
	__u16 space_end;
	__u16 queue_start;
	__u16 queue_used;

	__u16 blob_name;
	__u16 blob_size;
	__u16 blob_header_size;
	__u16 blob_code;
	__u16 blob_frame_size;
	__u16 blob_frame_complete;
	__u16 blob_mutable_data;
	__u16 blob_relocation_size;
	__u16 nmethod_size;
	__u16 nmethod_method;
	__u16 nmethod_compile_id;
	__u16 nmethod_entry;
	__u16 nmethod_deopt_handler;
	__u16 nmethod_deopt_mh_handler;
	__u16 nmethod_original_pc;
	__u16 nmethod_immutable_data;
	__u16 nmethod_metadata;
	__u16 nmethod_scopes;
	__u16 nmethod_pcs;
	__u16 nmethod_pcs_end;
	__u16 pc_size;
	__u16 pc_offset;
	__u16 pc_scope;

	__u16 method_body;
	/* A body is a ConstMethod. Its bytecodes follow it, and then its line table. */
	__u16 body_size;
	__u16 body_words;
	__u16 body_pool;
	__u16 body_flags;
	__u16 body_code_size;
	__u16 body_name;
	__u16 body_signature;
	__u16 has_lines_flag;
	__u16 pool_size;
	__u16 pool_class;
	/* The index of the source file's name is in one of the two. The other is 0. */
	__u16 pool_source_file;
	__u16 class_source_file;
	__u16 class_name;
	__u16 symbol_length;
	__u16 symbol_text;

	__u16 thread_anchor;
	__u16 thread_stack_top;
	__u16 thread_stack_size;
	__u16 wrapper_anchor;
	__u16 anchor_sp;
	__u16 anchor_pc;
	__u16 anchor_fp;
};

/* From this version on, each byte of a compressed number is one more than it stands for. */
#define JAVA_NUMBERS_SKIP_ZERO 20
/* A smaller byte is a number's last. */
#define JAVA_NUMBER_GOES_ON 192
#define JAVA_NUMBER_SHIFT 6
#define JAVA_NUMBER_BYTES 5

/*
 * A code_text's lines_format. A method's name is its class's, its own and its descriptor, run
 * together. Its first_line holds the sizes of the first two, the class's in the upper half.
 */
enum java_code_kind {
	JAVA_CODE_METHOD,
	JAVA_CODE_METHOD_SKIPPING_ZERO,
	/* The name ends at its first zero. */
	JAVA_CODE_STUB,
	/* Stands for those frames of a virtual thread that are still in the heap. */
	JAVA_CODE_FROZEN,
};
