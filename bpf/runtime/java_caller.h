/* The parts of the step from one of HotSpot's frames to its caller that all processors share. */
#pragma once

#include "bpf/runtime/java_blob.h"
#include "bpf/runtime/java_method.h"
#include ARCH_HEADER(java_conventions.h)

/* Below the frame pointer of an interpreted frame. */
#define JAVA_CALLER_SP_SLOT 8
#define JAVA_METHOD_SLOT 24
/* Around the call stub's call. */
#define JAVA_CALL_STUB_BYTES 256UL

#define JAVA_LARGEST_FRAME_BYTES (512U << 10)
#define JAVA_LARGEST_STUB_FRAME_BYTES 4096
#define JAVA_ADAPTER_BYTES 128
#define JAVA_SEARCHED_WORDS 96

/* How the name of an adapter begins: "I2C/". */
#define JAVA_NAME_OF_ADAPTER 0x2f433249

#define JAVA_SP(scratch) ((scratch)->cursor.state.registers[UNWIND_SP])
#define JAVA_FP(scratch) ((scratch)->cursor.state.registers[JAVA_FRAME_REGISTER])

/* 0 where it is not known. */
static __always_inline __u64 java_register(const struct scratch *scratch, __u8 number)
{
	const struct unwind_state *state = &scratch->cursor.state;

	return state->known & UNWIND_BIT(number) ? state->registers[number] : 0;
}

/* Nests two calls. 0 where it cannot be read. */
static __always_inline __u64 java_stack_word(struct scratch *scratch, __u64 address)
{
	return read_window(scratch, address) ? scratch->window.value : 0;
}

/* As that, for the reads that each frame makes. */
static __always_inline __u64 java_frame_word(struct scratch *scratch, __u64 address)
{
	__u64 word;

	return read_stack_inline(scratch, address, &word) ? word : 0;
}

/* Returns the cursor's copy of the code at @address. What is before it is there too. */
static __always_inline const __u8 *java_read_code(struct scratch *scratch, __u64 address)
{
	__u8 *code = JAVA_CURSOR(scratch)->code;

	read_user(scratch, code, 2UL * JAVA_CODE_WINDOW, address - JAVA_CODE_WINDOW);
	return code + JAVA_CODE_WINDOW;
}

enum java_return {
	JAVA_NO_RETURN,
	JAVA_RETURN,
	/* It follows a call into the blob at hand. */
	JAVA_RETURN_FROM_BLOB,
};

/* Whether generated code could be returned to at @address. */
VERIFIED_ONCE int java_is_return(struct scratch *scratch, __u64 address)
{
	if (!scratch || !java_heap_of(JAVA_CURSOR(scratch), address))
		return JAVA_NO_RETURN;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 target;

	/* The interpreter also sets a return address and jumps. */
	if (!java_follows_call(scratch, address, &target))
		return java_in_interpreter(java, address);
	return target - java->blob < JAVA_BLOB(__u32, scratch, blob_size) ? JAVA_RETURN_FROM_BLOB :
									    JAVA_RETURN;
}

static __always_inline enum walk_ending java_enter_caller(struct scratch *scratch, __u64 ip,
							  __u64 sp, __u64 fp)
{
	struct unwind_state *state = &scratch->cursor.state;

	if (!ip)
		return WALK_UNREADABLE;
	if (sp - state->registers[UNWIND_SP] > LARGEST_FRAME_BYTES)
		return WALK_BAD_FRAME;
	state->ip = unwind_plain_address(state, ip);
	state->registers[UNWIND_SP] = sp;
	state->registers[JAVA_FRAME_REGISTER] = fp;
	state->known = UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(JAVA_FRAME_REGISTER);
	state->after_call = true;
	state->in_chain = false;
	return WALK_GOES_ON;
}

/* Through a saved frame pointer at @link, and the return address above it. */
static __always_inline enum walk_ending java_follow_link(struct scratch *scratch, __u64 link)
{
	__u64 fp = java_stack_word(scratch, link);

	return java_enter_caller(scratch, java_stack_word(scratch, link + 8), link + 16, fp);
}

/* Goes on at the last frame that Java code had when it called out. */
static __always_inline bool java_enter_anchor(struct scratch *scratch, __u64 anchor)
{
	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	__u64 sp = java_word(scratch, anchor + layout->anchor_sp);

	if (sp <= JAVA_SP(scratch))
		return false;

	__u64 ip = java_word(scratch, anchor + layout->anchor_pc) ?: java_word(scratch, sp - 8);

	return java_heap_of(JAVA_CURSOR(scratch), ip) &&
	       java_enter_caller(scratch, ip, sp, java_word(scratch, anchor + layout->anchor_fp)) ==
		       WALK_GOES_ON;
}

static __always_inline __u64 java_call_wrapper(struct scratch *scratch)
{
	return java_word(scratch, JAVA_CURSOR(scratch)->call_stub_frame - JAVA_CALL_WRAPPER_SLOT);
}

VERIFIED_ONCE int java_leave_call_stub(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;
	JAVA_CURSOR(scratch)->call_stub_frame = JAVA_FP(scratch);
	return java_follow_link(scratch, JAVA_FP(scratch));
}

static __always_inline int java_try_return(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);

	java->high = java_is_return(scratch, java_stack_word(scratch, java->search_start));
	java->search_start += 8;
	return java->high;
}
DEFINE_LOOP(java_try_return)

VERIFIED_ONCE int java_take_return(struct scratch *scratch)
{
	if (!scratch || !JAVA_CURSOR(scratch)->high)
		return WALK_BAD_FRAME;

	__u64 sp = JAVA_CURSOR(scratch)->search_start, fp = java_stack_word(scratch, sp - 16);

	if (sp - 8 == JAVA_SP(scratch) || fp - sp > JAVA_LARGEST_FRAME_BYTES)
		fp = JAVA_FP(scratch);
	return java_enter_caller(scratch, java_stack_word(scratch, sp - 8), sp, fp);
}

/* Takes the first return address from the cursor's @search_start on. Nests three calls. */
static __always_inline int java_search_return(struct scratch *scratch)
{
	java_try_return_loop(scratch, JAVA_SEARCHED_WORDS);
	return java_take_return(scratch);
}

static __always_inline bool java_in_call_stub(const struct java_cursor *java)
{
	return java->pc + JAVA_CALL_STUB_BYTES - java->call_stub_return < 2 * JAVA_CALL_STUB_BYTES;
}

/* The JVM's code lies before its variables. */
static __always_inline bool java_in_jvm(const struct scratch *scratch, __u64 address)
{
	return address - RUNTIME_STATE(java, scratch)->file_address < JAVA_LAYOUT(scratch)->heaps;
}

static __always_inline __u64 java_bytecode_slot(struct scratch *scratch)
{
	return JAVA_LAYOUT(scratch)->version == 8 ? JAVA_8_BYTECODE_SLOT : JAVA_BYTECODE_SLOT;
}

/* Reads the body and the position of the interpreted frame that the frame pointer points to. */
VERIFIED_ONCE int java_read_interpreted(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 slot = JAVA_FP(scratch) - java_bytecode_slot(scratch);

	if (slot - JAVA_SP(scratch) > JAVA_LARGEST_FRAME_BYTES)
		return false;
	java->bytecode = java_frame_word(scratch, slot);
	java->method = java_frame_word(scratch, JAVA_FP(scratch) - JAVA_METHOD_SLOT);
	if (!java_read_body(scratch))
		return false;
	java->position = java_position_of(scratch, java->bytecode);
	return java->position != CODE_POSITION_UNKNOWN;
}
