/* HotSpot's registers, slots and calls on arm64. */
#pragma once

#include "bpf/arch/arm64/jit_code.h"
#include "bpf/runtime/java_cursor.h"

#define JAVA_FRAME_REGISTER UNWIND_FP
/* In the interpreter. */
#define JAVA_METHOD_REGISTER 12
#define JAVA_OPERANDS_REGISTER 20
#define JAVA_BYTECODE_REGISTER 22
/* At a method's entry, its caller's stack pointer. */
#define JAVA_CALLER_SP_REGISTER 19
#define JAVA_OLDER_CALLER_SP_REGISTER 13
/* The first version with the former. */
#define JAVA_NEWER_CALLER_SP 20

/* Below the frame pointer of an interpreted frame. */
#define JAVA_BYTECODE_SLOT 72
#define JAVA_8_BYTECODE_SLOT 56
/* Below that of the call stub. */
#define JAVA_CALL_WRAPPER_SLOT 64

/* Whether a call ends at @address. Its @target is 0 where a register held it. */
static __always_inline bool java_follows_call(struct scratch *scratch, __u64 address, __u64 *target)
{
	__u64 call = address - INSTRUCTION_BYTES;
	__u32 instruction = java_peek(scratch, call, INSTRUCTION_BYTES);

	*target = jit_is_direct_call(instruction) ? call + jit_call_distance(instruction) : 0;
	return *target || jit_is_register_call(instruction);
}
