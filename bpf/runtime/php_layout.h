/* Where a build of PHP keeps things. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

struct php_layout {
	/* EG(current_execute_data), from runtime_state's @file_address. */
	__u64 current_frame;
	/* Likewise, where a call returns to in execute_ex(), if JIT code runs in its frame. */
	__u64 inside_loop;
	/* Offsets in a zend_op_array. */
	__u8 function_instruction_count;
	__u8 function_instructions;
	__u8 function_file;
	__u8 function_first_line;
	__u32 padding;
};

_Static_assert(sizeof(struct php_layout) == 24, "shared with BPF");

/* The same in every version. */
#define PHP_FUNCTION_NAME 8
#define PHP_FUNCTION_CLASS 16
#define PHP_INTERNAL_FUNCTION 1
#define PHP_CLASS_NAME 8
#define PHP_STRING_HASH 8
#define PHP_STRING_TEXT 24
#define PHP_INSTRUCTION_SIZE 32
#define PHP_INSTRUCTION_LINE 24
#define PHP_GENERATOR_FRAME 56
#define PHP_GENERATOR_CHILD_COUNT 160
#define PHP_GENERATOR_PLACEHOLDER 184
/* In a frame's flags: it was called from C, so a run of execute_ex() began with it. */
#define PHP_CALL_TOP 0x20000

/* The start of a zend_execute_data. */
struct php_frame {
	__u64 instruction;
	__u64 unused;
	/* That of a generator's frame is the generator. */
	__u64 return_value;
	__u64 function;
	__u64 object;
	__u32 flags;
	__u32 argument_count;
	__u64 previous;
};

/* The lines_format of announced code. */
enum php_code_kind {
	PHP_NAMED,
	/* The code of a file, or of eval(). */
	PHP_MAIN,
	/* A method whose class's name could not be read. */
	PHP_UNNAMED,
};
