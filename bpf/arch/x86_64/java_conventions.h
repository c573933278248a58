/* HotSpot's registers, slots and calls on x86-64. */
#pragma once

#include "bpf/runtime/java_cursor.h"

#define JAVA_FRAME_REGISTER UNWIND_BP
/* In the interpreter. At a method's entry they are its Method and its caller's stack pointer. */
#define JAVA_METHOD_REGISTER UNWIND_BX
#define JAVA_BYTECODE_REGISTER (UNWIND_R8 + 5)

/* Below the frame pointer of an interpreted frame. */
#define JAVA_BYTECODE_SLOT 64
#define JAVA_8_BYTECODE_SLOT 56
/* Below that of the call stub. */
#define JAVA_CALL_WRAPPER_SLOT 48

#define JAVA_CALL 0xe8
#define JAVA_CALL_REGISTER 0xd0ff
#define JAVA_ANY_REGISTER 0xf8ff
/* How far before the end of `mov r10, TARGET; call r10` that target is. */
#define JAVA_FAR_TARGET 11

/* Whether a call ends at @address. Its @target may be a guess. */
static __always_inline bool java_follows_call(struct scratch *scratch, __u64 address, __u64 *target)
{
	__u64 before = java_word(scratch, address - sizeof(before));

	if ((__u8)(before >> 24) == JAVA_CALL)
		*target = address + (__s32)(before >> 32);
	else if ((before >> 48 & JAVA_ANY_REGISTER) == JAVA_CALL_REGISTER)
		*target = java_word(scratch, address - JAVA_FAR_TARGET);
	else
		return false;
	return true;
}
