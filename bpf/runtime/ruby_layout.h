/* Where a build of Ruby keeps things. Shared by BPF and user space. */
#pragma once

#include "bpf/thread_local_types.h"

/* Where a class keeps its name, and a singleton class its object. */
enum ruby_class_storage {
	/* 3.1: among its instance variables, in a hash table. */
	RUBY_IN_TABLE,
	/* 3.2: among its instance variables, which its shape lists. */
	RUBY_IN_SHAPE,
	RUBY_IN_FIELDS,
};

struct ruby_layout {
	/* The thread's execution context, which is that of its running fiber. */
	struct tls_variable context;
	/* These two count from runtime_state's @file_address. The array of the names of IDs: */
	__u64 id_names;
	__u64 code_start;
	__u64 code_size;
	/* From the VM to the heap, or 0, and from there to the byte with @collecting_bit. */
	__u16 vm_heap;
	__u16 heap_flags;
	__u16 ractor_running_thread;
	/* With RUBY_IN_SHAPE. */
	__u16 vm_shapes;
	__u16 class_singleton_flag;
	__u8 collecting_bit;
	__u8 class_storage;
	__u8 class_name;
	__u8 class_attached;
	__u8 frame_size;
	__u8 body_lines;
};

_Static_assert(sizeof(struct ruby_layout) == 56, "shared with BPF");

/* The same in every version. */
#define RUBY_THREAD_RACTOR 24
#define RUBY_ISEQ_BODY 16
#define RUBY_METHOD_DEFINITION 16
#define RUBY_METHOD_OWNER 32
#define RUBY_DEFINITION_ID 32
#define RUBY_LINE_ENTRY_SIZE 12

#define RUBY_TYPE_MASK 0x1f
#define RUBY_CLASS 0x02
#define RUBY_MODULE 0x03
#define RUBY_STRING 0x05
#define RUBY_ARRAY 0x07
/* Internal objects have a type of their own beside the common one. */
#define RUBY_INTERNAL_TYPE_MASK 0xf01f
#define RUBY_SPECIAL_VARIABLES 0x201a
#define RUBY_METHOD 0x601a
#define RUBY_ISEQ 0x701a
/* A string's text is elsewhere, or an array's items are not. */
#define RUBY_PLACE_FLAG 0x2000

/* In an environment's flags. */
#define RUBY_FRAME_TYPE_MASK 0x7fff0001
#define RUBY_FRAME_TOP 0x44440001
#define RUBY_FRAME_C_FUNCTION 0x55550001
#define RUBY_FRAME_EVAL 0x77770001
#define RUBY_FRAME_DUMMY 0x79990001
#define RUBY_FRAME_LOCAL 0x02
/* It was called from C, so a run of rb_vm_exec() began with it. */
#define RUBY_FRAME_FINISH 0x20
#define RUBY_FRAME_NATIVE 0x80

/* 3.1 and 3.2. */
#define RUBY_CLASS_EXTENSION 24
#define RUBY_EXTENSION_VARIABLES 8
#define RUBY_TABLE_BOUND 40
#define RUBY_CLASS_VARIABLES 32
#define RUBY_SHORT_STRING_SHIFT 14

/* The starts of rb_execution_context_t, rb_control_frame_t and rb_iseq_constant_body. */
struct ruby_context {
	__u64 stack;
	__u64 stack_words;
	__u64 frame;
	__u64 unused[3];
	__u64 thread;
};

struct ruby_frame {
	__u64 instruction;
	__u64 unused;
	__u64 iseq;
	__u64 self;
	__u64 environment;
};

struct ruby_body {
	__u32 type;
	__u32 instruction_count;
	__u64 instructions;
	__u64 unused[6];
	__u64 path;
	__u64 base_label;
	__u64 label;
	/* 3.1 has it as an object. */
	__u32 first_line;
	__u32 more[15];
};

/* At @body_lines: an entry for each change of line, and an index of where they begin. */
struct ruby_lines {
	__u64 entries;
	__u64 unused;
	__u32 count;
	__u32 padding;
	__u64 index;
};

/* The index has ranks for the first instructions, and then blocks with a bit for each. */
#define RUBY_RANKED_INSTRUCTIONS 54
#define RUBY_RANKS_IN_WORD 9
#define RUBY_BLOCK_INSTRUCTIONS 512
#define RUBY_BLOCK_BYTES 80

/* The three words that end at a frame's environment. */
struct ruby_environment {
	__u64 method;
	__u64 outer;
	__u64 flags;
};

struct ruby_shape {
	__u64 edges;
	__u64 id;
	__u32 variable_count;
	__u32 unused[2];
	__u32 parent;
};

enum ruby_code_kind {
	RUBY_INSTANCE_METHOD,
	RUBY_SINGLETON_METHOD,
	RUBY_COLLECTOR,
};

/* Announced code has this, its class's name and its label for a name. */
struct ruby_code_header {
	__u16 class_size;
	/* Its lines are the index, and then the entries. */
	__u16 index_size;
	__u32 kind;
};
