/*
 * From one of HotSpot's frames to its caller, on x86-64. A frame that has made a call is whole. One
 * that was interrupted may be half built or half removed, which its next instructions tell.
 */
#pragma once

#include "bpf/runtime/java_caller.h"

/* How the name of one kind of stub begins: "jni_". */
#define JAVA_NAME_OF_FIELD_GETTER 0x5f696e6a

#define JAVA_PUSH_BP 0x55
#define JAVA_POP_BP 0x5d
#define JAVA_LEAVE 0xc9
#define JAVA_RET 0xc3
#define JAVA_POP 0x58
#define JAVA_UPPER_REGISTER 0x41
/* The first three bytes of each, lowest first. A short operand is one byte, and a long one four. */
#define JAVA_SUB_SP_SHORT 0xec8348
#define JAVA_SUB_SP_LONG 0xec8148
#define JAVA_ADD_SP_SHORT 0xc48348
#define JAVA_ADD_SP_LONG 0xc48148
#define JAVA_MOV_BP_SP 0xec8b48
#define JAVA_MOV_SP_BX 0xe38b48
#define JAVA_STORE_BP_SHORT 0x6c8948
#define JAVA_STORE_BP_LONG 0xac8948
#define JAVA_TEST_AT_R10 0x028541
#define JAVA_LOAD_SP_FROM_THREAD 0xa78b49

static __always_inline __u32 java_opcode(const __u8 *code)
{
	return code[0] | code[1] << 8 | code[2] << 16;
}

/* Whether all that is left of a compiled frame is its return address. */
static __always_inline bool java_is_past_epilogue(const __u8 *code)
{
	if (code[-1] == JAVA_POP_BP && (java_opcode(code - 5) == JAVA_ADD_SP_SHORT ||
					java_opcode(code - 8) == JAVA_ADD_SP_LONG))
		return true;
	/* The return, or before it a conditional jump or a poll for a safepoint. */
	return code[0] == JAVA_RET ||
	       (code[0] == 0x0f && code[1] >> 4 == 8 && code[6] == JAVA_RET) ||
	       (java_opcode(code) == JAVA_TEST_AT_R10 && code[3] == JAVA_RET) ||
	       (code[-1] == JAVA_LEAVE && code[0] == 0x49 && code[2] == 0x7f);
}

/* Whether the stack pointer has been lowered in the last @size bytes before the cursor's code. */
VERIFIED_ONCE int java_has_allocated(struct scratch *scratch, __u64 size)
{
	if (!scratch)
		return false;
#pragma GCC unroll 32
	for (__u32 back = 4; back <= JAVA_CODE_WINDOW; back++) {
		const __u8 *code = JAVA_CURSOR(scratch)->code + JAVA_CODE_WINDOW - back;

		if ((java_opcode(code) | (JAVA_SUB_SP_SHORT ^ JAVA_SUB_SP_LONG)) ==
		    JAVA_SUB_SP_SHORT)
			return back <= size;
	}
	return false;
}

/*
 * How much of an interrupted compiled frame lies below its return address. Sets the cursor's @high
 * if the caller's frame pointer is at the top of that, and not in its register.
 */
VERIFIED_ONCE __u64 java_built_bytes(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	const __u8 *code = java_read_code(scratch, java->pc);
	__u64 whole = java->frame_size - 8, opcode = java_opcode(code);

	java->high = true;
	if (code[0] == JAVA_PUSH_BP || java_is_past_epilogue(code))
		return 0;
	if (code[0] == JAVA_POP_BP || opcode == JAVA_MOV_BP_SP)
		return code[0] == JAVA_POP_BP || code[-1] == JAVA_PUSH_BP ? 8 : whole;
	if (!java_in_prologue(scratch))
		return whole;
	if (opcode == JAVA_SUB_SP_SHORT)
		return whole - code[3];
	if (opcode == JAVA_SUB_SP_LONG)
		return whole - (java_opcode(code + 3) | (__u64)code[6] << 24);
	java->high = opcode != JAVA_STORE_BP_SHORT && opcode != JAVA_STORE_BP_LONG;

	__u64 entry = java_verified_entry(scratch);

	return java->pc > entry && java_has_allocated(scratch, java->pc - entry) ? whole : 0;
}

/* C1 passes two arguments on the stack to one stub, and pops them when that returns. */
VERIFIED_ONCE __u64 java_pushed_bytes(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	__u64 code = java_word(scratch, JAVA_CURSOR(scratch)->pc), size = 0;

	for (__u32 i = 0; i < 2; i++, code >>= 8) {
		bool is_upper = (__u8)code == JAVA_UPPER_REGISTER;

		code >>= is_upper * 8;
		if ((code & 0xf8) != JAVA_POP || (!is_upper && (__u8)code == JAVA_POP_BP))
			break;
		size += 8;
	}
	return size;
}

VERIFIED_ONCE int java_leave_compiled(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 built = 0;

	java->high = true;
	if (java->frame_size)
		built = scratch->cursor.state.after_call ? java->frame_size - 8 :
							   java_built_bytes(scratch);
	if (built && (java->follows_stub || !scratch->cursor.state.after_call))
		built += java_pushed_bytes(scratch);
	java->follows_stub = false;
	java->search_start = JAVA_SP(scratch) + built;

	__u64 bp = built && java->high ? java_frame_word(scratch, java->search_start - 8) :
					 JAVA_FP(scratch);
	__u64 ip = java_frame_word(scratch, java->search_start);

	/* Slow paths save registers below the frame. A safepoint's has removed the frame. */
	if (!java_heap_of(java, ip)) {
		if (!scratch->cursor.state.after_call)
			java->search_start = JAVA_SP(scratch);
		return JAVA_SEARCH;
	}
	return java_enter_caller(scratch, ip, java->search_start + 8, bp);
}

/* Whether the stub at hand is where a virtual thread returns to have more frames thawed. */
static __always_inline bool java_is_return_barrier(struct scratch *scratch)
{
	return scratch->cursor.state.after_call && !JAVA_CURSOR(scratch)->frame_size &&
	       java_peek(scratch, JAVA_CURSOR(scratch)->pc, 3) == JAVA_LOAD_SP_FROM_THREAD;
}

static __always_inline enum walk_ending java_leave_calling_stub(struct scratch *scratch, __u64 link)
{
	if (JAVA_CURSOR(scratch)->frame_size &&
	    java_heap_of(JAVA_CURSOR(scratch), java_stack_word(scratch, link + 8)))
		return java_follow_link(scratch, link);
	link = JAVA_FP(scratch);
	if (link - JAVA_SP(scratch) >= JAVA_LARGEST_STUB_FRAME_BYTES)
		return JAVA_SEARCH;
	/* A method's entry barrier has pushed a -1 first. */
	if (!~java_stack_word(scratch, link + 8))
		return java_enter_caller(scratch, java_stack_word(scratch, link + 16), link + 24,
					 java_stack_word(scratch, link));
	return java_follow_link(scratch, link);
}

/* Between compiled and interpreted code. It holds the return address in rax as it makes room. */
static __always_inline enum walk_ending java_leave_adapter(struct scratch *scratch)
{
	__u64 ip = JAVA_CURSOR(scratch)->low, sp = java_register(scratch, JAVA_BYTECODE_REGISTER);

	if (java_is_return(scratch, java_register(scratch, UNWIND_AX)))
		ip = java_register(scratch, UNWIND_AX);
	if (!java_is_return(scratch, ip))
		return JAVA_SEARCH;
	if (sp - JAVA_SP(scratch) > JAVA_ADAPTER_BYTES)
		sp = JAVA_SP(scratch) + 8;
	return java_enter_caller(scratch, ip, sp, JAVA_FP(scratch));
}

/* A stub has a frame of a known size, one with a frame pointer, or none. Few say which. */
VERIFIED_ONCE int java_leave_stub(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 link = JAVA_SP(scratch) + java->frame_size - 16;

	java->search_start = JAVA_SP(scratch);
	java->follows_stub = true;
	if (scratch->cursor.state.after_call)
		return java_leave_calling_stub(scratch, link);
	java->low = java_stack_word(scratch, JAVA_SP(scratch));
	java->high = java_peek(scratch, JAVA_BLOB(__u64, scratch, blob_name), sizeof(__u32));
	if (java->high == JAVA_NAME_OF_ADAPTER)
		return java_leave_adapter(scratch);
	if (java->high == JAVA_NAME_OF_FIELD_GETTER || java_is_return(scratch, java->low))
		return java_enter_caller(scratch, java->low, JAVA_SP(scratch) + 8,
					 JAVA_FP(scratch));
	if (java->frame_size && java_is_return(scratch, java_stack_word(scratch, link + 8)))
		return java_follow_link(scratch, link);
	java->high = JAVA_FP(scratch) - JAVA_SP(scratch) < JAVA_LARGEST_STUB_FRAME_BYTES ?
			     java_stack_word(scratch, JAVA_FP(scratch) + 8) :
			     0;
	if (java_is_return(scratch, java->high) == JAVA_RETURN_FROM_BLOB)
		return java_follow_link(scratch, JAVA_FP(scratch));
	/* The JVM calls some stubs itself. */
	if (!java->frame_size && java_in_jvm(scratch, java->low))
		return java_enter_caller(scratch, java->low, JAVA_SP(scratch) + 8,
					 JAVA_FP(scratch));
	if (!java_in_jvm(scratch, java->high))
		return JAVA_SEARCH;
	return java_in_call_stub(java) ? JAVA_CALL_STUB :
					 java_follow_link(scratch, JAVA_FP(scratch));
}

/* The bytecode that the interpreter was interrupted at, if it is that of the frame at hand. */
static __always_inline __u64 java_live_bytecode(struct scratch *scratch)
{
	return java_register(scratch, JAVA_BYTECODE_REGISTER);
}

VERIFIED_ONCE int java_leave_interpreted(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	__u64 link = JAVA_FP(scratch);

	if (link - JAVA_SP(scratch) > JAVA_LARGEST_FRAME_BYTES)
		return WALK_BAD_FRAME;

	__u64 sp = link > JAVA_SP(scratch) ? java_frame_word(scratch, link - JAVA_CALLER_SP_SLOT) :
					     java_register(scratch, JAVA_BYTECODE_REGISTER);
	__u64 bp = java_frame_word(scratch, link);

	return sp > link ? java_enter_caller(scratch, java_frame_word(scratch, link + 8), sp, bp) :
			   WALK_BAD_FRAME;
}

/*
 * The interpreter was interrupted outside any bytecode. If that is at a method's entry or exit,
 * this moves to the caller, and at an entry leaves the method in the cursor. Otherwise it declines.
 */
VERIFIED_ONCE int java_leave_unfinished(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 r13 = java_register(scratch, JAVA_BYTECODE_REGISTER);

	java->method = java_register(scratch, JAVA_METHOD_REGISTER);
	if (JAVA_FP(scratch) - JAVA_SP(scratch) < java_bytecode_slot(scratch) &&
	    java_is_return(scratch, java_stack_word(scratch, JAVA_FP(scratch) + 8)) &&
	    java_read_body(scratch))
		return JAVA_HALF_BUILT;
	java->search_start = java_stack_word(scratch, JAVA_SP(scratch));
	if (r13 - JAVA_SP(scratch) < JAVA_LARGEST_FRAME_BYTES) {
		/* The return address is on top, in rax while locals are pushed, or second. */
		if (!java_is_return(scratch, java->search_start))
			java->search_start =
				java->search_start == JAVA_FP(scratch) ?
					java_stack_word(scratch, JAVA_SP(scratch) + 8) :
					java_register(scratch, UNWIND_AX);
		if (java_is_return(scratch, java->search_start))
			return java_enter_caller(scratch, java->search_start, r13,
						 JAVA_FP(scratch));
	}

	/* The exit is: leave; pop r13; mov rsp, rbx; jmp r13. */
	const __u8 *code = java_read_code(scratch, java->pc);
	__u64 sp = java->method;

	java->method = 0;
	if (code[-1] == JAVA_LEAVE && java_opcode(code + 2) == JAVA_MOV_SP_BX)
		return java_enter_caller(scratch, java->search_start, sp, JAVA_FP(scratch));
	if (sp - JAVA_SP(scratch) < JAVA_LARGEST_FRAME_BYTES && java_is_return(scratch, r13))
		return java_enter_caller(scratch, r13, sp, JAVA_FP(scratch));
	return WALK_DECLINED;
}
