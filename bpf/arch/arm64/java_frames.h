/*
 * From one of HotSpot's frames to its caller, on arm64. A frame that has made a call is whole, with
 * a frame record at its top. One that was interrupted may have its return address only in the link
 * register, which the instructions around it tell.
 */
#pragma once

#include "bpf/runtime/java_caller.h"

#define JAVA_WINDOW_INSTRUCTIONS (2 * JAVA_CODE_WINDOW / INSTRUCTION_BYTES)
/* Between the removal of a frame and its return lies a poll for a safepoint. */
#define JAVA_RETURN_INSTRUCTIONS 8

/* sub sp, sp, NUMBER */
#define JAVA_LOWERS_SP(instruction) (((instruction)&0xff8003ff) == 0xd10003ff)
#define JAVA_NUMBER(instruction) (((instruction) >> 10 & 0xfff) << ((instruction) >> 22 & 1) * 12)
/* sub sp, sp, REGISTER */
#define JAVA_LOWERS_SP_FAR(instruction) (((instruction)&0xffe0ffff) == 0xcb2063ff)
/* stp x29, x30, [sp, NUMBER] */
#define JAVA_STORES_RECORD(instruction) (((instruction)&0xffc07fff) == 0xa9007bfd)
/* add or sub with sp for its result, which mov is too */
#define JAVA_SETS_SP(instruction) \
	(((instruction)&0xbf80001f) == 0x9100001f || ((instruction)&0xbfe0001f) == 0x8b20001f)
/* b, bl, br, blr or ret */
#define JAVA_GOES_ELSEWHERE(instruction) \
	(((instruction)&0x7c000000) == 0x14000000 || (instruction) >> 24 == 0xd6)
/* stp xzr, REGISTER, [sp, NUMBER] */
#define JAVA_STORES_CALLER_SP(instruction, number) \
	(((instruction)&0xffc07fff) == (0xa90003ff | (number) << 10))
/* add sp, sp, 16 */
#define JAVA_DROP_PAIR 0x910043ff
/* ldr x8, [x28, NUMBER]; mov sp, x8 */
#define JAVA_LOAD_SP_FROM_THREAD 0x9100011ff9400388
#define JAVA_ANY_THREAD_FIELD 0xffffffffffc003ff

static __always_inline __u64 java_link(const struct scratch *scratch)
{
	return jit_link(&scratch->cursor.state);
}

/* The return address in the frame record at @record. */
static __always_inline __u64 java_saved_link(struct scratch *scratch, __u64 record)
{
	return unwind_plain_address(&scratch->cursor.state, java_stack_word(scratch, record + 8));
}

static __always_inline __u32 java_instruction(struct scratch *scratch, __u64 address)
{
	return java_peek(scratch, address, INSTRUCTION_BYTES);
}

static __always_inline enum walk_ending java_return_by_link(struct scratch *scratch, __u64 sp)
{
	return java_enter_caller(scratch, java_link(scratch), sp, JAVA_FP(scratch));
}

static __always_inline __u64 java_caller_sp_register(struct scratch *scratch)
{
	return JAVA_LAYOUT(scratch)->version < JAVA_NEWER_CALLER_SP ?
		       java_register(scratch, JAVA_OLDER_CALLER_SP_REGISTER) :
		       java_register(scratch, JAVA_CALLER_SP_REGISTER);
}

/*
 * The interpreter raises the stack pointer to its operands for a call, so an interpreted caller's
 * may lie below its callee. Only a compiled caller needs it.
 */
static __always_inline __u64 java_at_least(__u64 sp, __u64 lowest)
{
	return sp - lowest < JAVA_LARGEST_FRAME_BYTES ? sp : lowest;
}

/* How much of an interrupted prologue's frame there is. Sets the cursor's @high if its record is.
 */
VERIFIED_ONCE __u64 java_prologue_bytes(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	const __u32 *code = (const __u32 *)java->code;

	java_read_code(scratch, java->pc - JAVA_CODE_WINDOW);
	java->high = false;
	for (__u32 back = 1; back <= JAVA_WINDOW_INSTRUCTIONS; back++) {
		__u32 instruction = code[JAVA_WINDOW_INSTRUCTIONS - back];

		if (java->pc - (__u64)back * INSTRUCTION_BYTES < java_verified_entry(scratch))
			break;
		java->high = true;
		if (instruction == JIT_PUSH_RECORD)
			return FRAME_RECORD_BYTES;
		if (JAVA_STORES_RECORD(instruction) || JAVA_LOWERS_SP_FAR(instruction))
			return java->frame_size;
		if (JAVA_LOWERS_SP(instruction)) {
			/* A large frame begins with its record, and a small one ends with it. */
			java->high = JAVA_NUMBER(instruction) != java->frame_size;
			return java->frame_size;
		}
		java->high = false;
	}
	return 0;
}

/* As that, for code past the prologue. */
VERIFIED_ONCE __u64 java_remaining_bytes(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	const __u32 *code = (const __u32 *)java_read_code(scratch, java->pc);

	java->high = true;
	for (__u32 i = 0; i < JAVA_RETURN_INSTRUCTIONS; i++) {
		if (code[i] == JIT_RET) {
			java->high = false;
			return 0;
		}
		if (code[i] == JIT_POP_RECORD)
			return FRAME_RECORD_BYTES;
		if (JAVA_SETS_SP(code[i]) || JAVA_GOES_ELSEWHERE(code[i]))
			break;
	}
	return java->frame_size;
}

/* Around a call to the JVM, C2 pushes a 0 and the address that the call returns to. */
static __always_inline __u64 java_pushed_bytes(struct scratch *scratch)
{
	__u64 address = java_stack_word(scratch, JAVA_SP(scratch) + 8);

	return address - JAVA_CURSOR(scratch)->pc <= INSTRUCTION_BYTES &&
			       java_instruction(scratch, address) == JAVA_DROP_PAIR ?
		       STACK_ALIGNMENT :
		       0;
}

VERIFIED_ONCE int java_leave_compiled(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 built = java->frame_size;

	java->high = built != 0;
	/* The cache of frames spares only those that have made a call the reading of the header. */
	if (built && !scratch->cursor.state.after_call)
		built = java_in_prologue(scratch) ? java_prologue_bytes(scratch) :
						    java_remaining_bytes(scratch);
	java->search_start = JAVA_SP(scratch);
	if (!java->high)
		return java_heap_of(java, java_link(scratch)) ?
			       java_return_by_link(scratch, JAVA_SP(scratch) + built) :
			       JAVA_SEARCH;

	__u64 record = JAVA_SP(scratch) + java_pushed_bytes(scratch) + built - FRAME_RECORD_BYTES;

	if (java_heap_of(java, java_saved_link(scratch, record)))
		return java_follow_link(scratch, record);
	/* Slow paths save registers below the frame. A safepoint's has removed the frame. */
	if (scratch->cursor.state.after_call)
		java->search_start = record + 8;
	return JAVA_SEARCH;
}

/* Whether the stub at hand is where a virtual thread returns to have more frames thawed. */
static __always_inline bool java_is_return_barrier(struct scratch *scratch)
{
	return scratch->cursor.state.after_call && !JAVA_CURSOR(scratch)->frame_size &&
	       (java_word(scratch, JAVA_CURSOR(scratch)->pc) & JAVA_ANY_THREAD_FIELD) ==
		       JAVA_LOAD_SP_FROM_THREAD;
}

/* The JVM calls some stubs itself. */
static __always_inline bool java_may_call_stub(struct scratch *scratch, __u64 address)
{
	return java_in_jvm(scratch, address) || java_heap_of(JAVA_CURSOR(scratch), address);
}

/* The frame record of the stub at hand, or 0. If the cursor's @low is set, it must return there. */
static __always_inline __u64 java_stub_record(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 record = JAVA_SP(scratch) + java_pushed_bytes(scratch) + java->frame_size -
		       FRAME_RECORD_BYTES;
	__u64 address = java->frame_size ? java_saved_link(scratch, record) : 0;

	if (java->low ? address == java->low : java_heap_of(java, address) != NULL)
		return record;
	record = JAVA_FP(scratch);
	if (record - JAVA_SP(scratch) >= JAVA_LARGEST_STUB_FRAME_BYTES)
		return 0;
	address = java_saved_link(scratch, record);
	return (java->low ? address == java->low : java_may_call_stub(scratch, address)) ? record :
											   0;
}

/* A stub has a frame of a known size, one with a frame pointer, or none. Few say which. */
VERIFIED_ONCE int java_leave_stub(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 sp = JAVA_SP(scratch);

	java->search_start = sp;
	java->low = java_link(scratch);
	/* Once it has made a call of its own, it has saved its return address. */
	if (java->low - java->blob < JAVA_BLOB(__u32, scratch, blob_size) ||
	    !java_may_call_stub(scratch, java->low))
		java->low = 0;
	if (java->low && java_peek(scratch, JAVA_BLOB(__u64, scratch, blob_name), sizeof(__u32)) ==
				 JAVA_NAME_OF_ADAPTER) {
		__u64 caller_sp = java_caller_sp_register(scratch);

		return java_return_by_link(scratch,
					   caller_sp - sp > JAVA_ADAPTER_BYTES ? sp : caller_sp);
	}

	__u64 record = java_stub_record(scratch);

	if (record)
		return java_in_call_stub(java) ? JAVA_CALL_STUB : java_follow_link(scratch, record);
	if (!java->low)
		return JAVA_SEARCH;
	if (java_instruction(scratch, java->pc) == JIT_SET_FP)
		sp += FRAME_RECORD_BYTES;
	return java_return_by_link(scratch, sp);
}

/*
 * Whether the interpreter has yet to make the frame of a method that other code called, or has
 * removed it. The frame pointer and the bytecode may then be those of a frame much further out.
 */
static __always_inline bool java_lacks_frame(struct scratch *scratch)
{
	if (java_in_interpreter(JAVA_CURSOR(scratch), java_link(scratch)) ||
	    !java_is_return(scratch, java_link(scratch)))
		return false;
	return JAVA_FP(scratch) - JAVA_SP(scratch) > JAVA_LARGEST_FRAME_BYTES ||
	       java_saved_link(scratch, JAVA_FP(scratch)) != java_link(scratch);
}

/* The bytecode that the interpreter was interrupted at, if it is that of the frame at hand. */
static __always_inline __u64 java_live_bytecode(struct scratch *scratch)
{
	return java_lacks_frame(scratch) ? 0 : java_register(scratch, JAVA_BYTECODE_REGISTER);
}

VERIFIED_ONCE int java_leave_interpreted(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	__u64 record = JAVA_FP(scratch);

	if (record - JAVA_SP(scratch) > JAVA_LARGEST_FRAME_BYTES)
		return WALK_BAD_FRAME;

	__u64 sp = java_stack_word(scratch, record - JAVA_CALLER_SP_SLOT);

	/* That slot is filled just after the frame pointer is set. */
	if (!scratch->cursor.state.after_call) {
		__u32 next = java_instruction(scratch, JAVA_CURSOR(scratch)->pc);

		if (JAVA_STORES_CALLER_SP(next, JAVA_CALLER_SP_REGISTER) ||
		    JAVA_STORES_CALLER_SP(next, JAVA_OLDER_CALLER_SP_REGISTER))
			sp = java_caller_sp_register(scratch);
	}
	sp = java_at_least(sp, record + FRAME_RECORD_BYTES);

	__u64 fp = java_stack_word(scratch, record);

	return java_enter_caller(scratch, java_saved_link(scratch, record), sp, fp);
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
	/* The exit is: mov sp, x29; ldp x29, x30, [sp], 16; mov sp, x20; ret. */
	const __u32 *code = (const __u32 *)java_read_code(scratch, java->pc);
	__u64 sp = java_register(scratch, JAVA_OPERANDS_REGISTER) & -STACK_ALIGNMENT;

	java->method = 0;
	if (code[0] == JIT_POP_RECORD && JAVA_FP(scratch) == JAVA_SP(scratch)) {
		__u64 fp = java_stack_word(scratch, JAVA_SP(scratch));

		return java_enter_caller(scratch, java_saved_link(scratch, JAVA_SP(scratch)),
					 java_at_least(sp, JAVA_SP(scratch) + FRAME_RECORD_BYTES),
					 fp);
	}
	if (code[0] == JIT_RET && (code[-2] == JIT_POP_RECORD || code[-3] == JIT_POP_RECORD))
		return java_return_by_link(scratch, JAVA_SP(scratch));
	if (code[-1] == JIT_POP_RECORD && (code[1] == JIT_RET || code[2] == JIT_RET))
		return java_return_by_link(scratch, java_at_least(sp, JAVA_SP(scratch)));
	if (!java_lacks_frame(scratch))
		return WALK_DECLINED;
	java->method = java_register(scratch, JAVA_METHOD_REGISTER);
	return java_return_by_link(
		scratch, java_at_least(java_caller_sp_register(scratch), JAVA_SP(scratch)));
}
