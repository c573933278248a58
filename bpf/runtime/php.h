/*
 * Walks PHP's frames, which are chained from one global variable. A frame that was called from C
 * ends a run of execute_ex(), which keeps no anchor.
 */
#pragma once

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/php_code.h"
#include ARCH_HEADER(php_registers.h)

/* The kernel's VM_MAYSHARE. */
#define PHP_SHARED_MAPPING 0x80

/*
 * The loop jumps to JIT code, which runs in the loop's frame. That code is in opcache's shared
 * memory, unlike a compiled regular expression.
 */
VERIFIED_ONCE int php_step(struct scratch *scratch)
{
	if (!scratch)
		return WALK_DECLINED;

	struct unwind_state *state = &scratch->cursor.state;
	__u64 inside_loop = RUNTIME_LAYOUT(php, scratch)->inside_loop;

	if (!scratch->walk.depth)
		RUNTIME_CURSOR(php, scratch)->live_instruction = php_instruction_register(state);
	if (frame_tag(scratch->cursor.frame) != FRAME_JIT || !inside_loop ||
	    !vma_find(&scratch->vmas, unwind_address(state)) ||
	    !(scratch->vmas.flags & PHP_SHARED_MAPPING))
		return WALK_DECLINED;
	php_continue_at(state, RUNTIME_STATE(php, scratch)->file_address + inside_loop);
	return WALK_GOES_ON;
}

VERIFIED_ONCE int php_begin(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);

	scratch->runtime.stack.jit_shares_frame = RUNTIME_LAYOUT(php, scratch)->inside_loop != 0;
	cursor->was_run = false;
	cursor->is_innermost = true;
	cursor->generator = cursor->function = cursor->class = 0;
	cursor->name = cursor->class_name = cursor->file = (struct php_string){};
	read_user_word(scratch,
		       RUNTIME_STATE(php, scratch)->file_address +
			       RUNTIME_LAYOUT(php, scratch)->current_frame,
		       &cursor->frame);
	return true;
}

static __always_inline bool php_owns_instruction(const struct scratch *scratch, __u64 instruction)
{
	const struct php_layout *layout = RUNTIME_LAYOUT(php, scratch);
	const struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	__u64 offset = instruction - PHP_FIELD(__u64, cursor, layout->function_instructions);

	return offset % PHP_INSTRUCTION_SIZE == 0 &&
	       offset / PHP_INSTRUCTION_SIZE <
		       PHP_FIELD(__u32, cursor, layout->function_instruction_count);
}

/* A line, counted from the function's first. A frame's instruction is set only before a call. */
static __always_inline __u32 php_position(struct scratch *scratch)
{
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	__u64 instruction = cursor->live_instruction;

	if (!php_owns_instruction(scratch, instruction))
		instruction = cursor->head.instruction;
	if (!php_owns_instruction(scratch, instruction) ||
	    !read_user(scratch, cursor->words, sizeof(__u32), instruction + PHP_INSTRUCTION_LINE))
		return CODE_POSITION_UNKNOWN;
	return (__u32)cursor->words[0] + 1 -
	       PHP_FIELD(__u32, cursor, RUNTIME_LAYOUT(php, scratch)->function_first_line);
}

/*
 * The generators that wait in `yield from` have one placeholder in the chain. Reads the frame of
 * the next of them, and stays at the placeholder until the last.
 */
static __always_inline bool php_take_delegator(struct scratch *scratch)
{
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	__u64 outermost = cursor->head.object, *children = cursor->words;

	read_user(scratch, children, sizeof(cursor->words),
		  cursor->generator + PHP_GENERATOR_CHILD_COUNT);

	/* Where several wait for one, which of them leads on is not recorded. */
	__u64 generator = (__u32)children[0] == 1 ? children[1] : outermost;

	if (generator == outermost)
		cursor->frame = cursor->head.previous;
	if (!read_user_word(scratch, generator + PHP_GENERATOR_FRAME, cursor->words) ||
	    !read_user(scratch, &cursor->head, sizeof(cursor->head), cursor->words[0]))
		return false;
	cursor->head.flags = 0;
	return true;
}

/* Sets the cursor's @head, and moves outwards. */
static __always_inline bool php_read_frame(struct scratch *scratch)
{
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	const struct php_frame *head =
		cursor->frame ? read_frame(scratch, cursor->frame, sizeof(*head)) : NULL;

	if (!head)
		return false;
	cursor->head = *head;
	if (!head->function && head->object + PHP_GENERATOR_PLACEHOLDER == cursor->frame)
		return php_take_delegator(scratch);
	cursor->frame = head->previous;
	return true;
}

/* Adds the frame in the cursor's @head, if a backtrace would show it. Returns whether to go on. */
static __always_inline bool php_take_frame(struct scratch *scratch)
{
	const struct php_layout *layout = RUNTIME_LAYOUT(php, scratch);
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);

	cursor->generator = cursor->head.return_value;
	if (!cursor->head.function)
		return true;
	if (cursor->head.function != cursor->function) {
		cursor->function = 0;
		if (!php_read_function(scratch, cursor->head.function))
			return false;
		/* The root of a fiber, or else the stand-in for a missing constructor. */
		if (php_is_internal(cursor) && !PHP_FIELD(__u64, cursor, PHP_FUNCTION_NAME))
			return cursor->is_innermost && !(cursor->head.flags & PHP_CALL_TOP);
		if (!php_is_internal(cursor) &&
		    !PHP_FIELD(__u64, cursor, layout->function_instructions))
			return true;
		if (!php_find_code(scratch))
			return false;
		cursor->function = cursor->head.function;
	}
	if (!runtime_push(scratch, code_frame(scratch, cursor->code_hash, php_position(scratch))))
		return false;
	if (!php_is_internal(cursor) && cursor->head.flags & PHP_CALL_TOP) {
		runtime_end_run(scratch, ANCHOR_NEXT_LOOP);
		cursor->was_run = true;
	}
	return true;
}

VERIFIED_ONCE int php_next(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	bool goes_on = php_read_frame(scratch) && php_take_frame(scratch);

	cursor->live_instruction = 0;
	cursor->is_innermost = false;
	if (!goes_on)
		runtime_end_runs(scratch, cursor->was_run);
	return goes_on;
}

static const struct runtime_steps php_steps = { .step = php_step,
						.begin = php_begin,
						.next = php_next };
