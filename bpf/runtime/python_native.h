/* CPython's native frames: those that only run a function and are not shown, and the loop's. */
#pragma once

#include "bpf/runtime/python_cursor.h"
#include ARCH_HEADER(python_trampoline.h)

/* The loop has filled in its C frame before it gets this far. */
#define PYTHON_PROLOGUE_BYTES 512

/* Sets @scratch->rule if the frame at hand is @offset bytes into a trampoline. */
VERIFIED_ONCE int python_try_trampoline(struct scratch *scratch, int offset)
{
	if (!scratch)
		return false;

	__u64 *code = RUNTIME_CURSOR(python, scratch)->words;

	return read_user_word(scratch, scratch->cursor.state.ip - offset, code) &&
	       python_trampoline_rule(*code, offset, &scratch->rule);
}

VERIFIED_ONCE int python_step_trampoline(struct scratch *scratch)
{
	if (!scratch)
		return WALK_DECLINED;

	static const int offsets[] = TRAMPOLINE_OFFSETS;
	struct unwind_state *state = &scratch->cursor.state;
	bool is_found = false;

	for (__u32 i = 0; i < sizeof(offsets) / sizeof(*offsets) && !is_found; i++) {
		if (i && state->after_call)
			break;
		is_found = python_try_trampoline(scratch, offsets[i]);
	}
	if (!is_found)
		return WALK_DECLINED;
	state->in_chain = false;
	return unwind_to_cfa(state, &scratch->rule,
			     unwind_stack_pointer(state) + scratch->rule.offset, read_stack,
			     scratch);
}

/* Whether @frame is that of a loop whose function calls a handler. */
static __always_inline bool python_claims(struct scratch *scratch, __u64 frame)
{
	const struct runtime *file = &RUNTIME_STATE(python, scratch)->file;

	return RUNTIME_LAYOUT(python, scratch)->has_tail_calls &&
	       (__u32)frame - file->loop_offset < file->loop_size;
}

/* That handler is part of the loop, and gives way to it. */
static __always_inline void python_drop_handler(struct scratch *scratch)
{
	__u32 depth = scratch->walk.depth;

	if (depth && !scratch->cursor.state.in_chain &&
	    scratch->walk.frames[(depth - 1) % MAX_USER_FRAMES] >> 32 ==
		    scratch->cursor.frame >> 32)
		scratch->walk.depth--;
}

/* It is offered frames of the interpreter's file too, so it spares those a call. */
static __always_inline int python_step(struct scratch *scratch)
{
	if (frame_tag(scratch->cursor.frame) == FRAME_JIT)
		return python_step_trampoline(scratch);
	if (python_claims(scratch, scratch->cursor.frame))
		python_drop_handler(scratch);
	return WALK_DECLINED;
}

/* How far the native frame at @place lies from the start of the loop. */
static __always_inline __u64 python_offset_in_loop(struct scratch *scratch, __u32 place)
{
	return scratch->walk.frames[weave_index(place)] -
	       runtime_loop_frame(RUNTIME_STATE(python, scratch));
}

static __always_inline int python_next_native(struct scratch *scratch)
{
	return python_offset_in_loop(scratch, ++RUNTIME_CURSOR(python, scratch)->native) <
	       RUNTIME_STATE(python, scratch)->file.loop_size;
}
DEFINE_LOOP(python_next_native)

/*
 * A compiler may have the loop publish its C frame before it links that to the last. Each call of
 * the loop keeps it at the same place, so the native frames tell where the link should lead.
 */
VERIFIED_ONCE int python_skip_new_c_frame(struct scratch *scratch)
{
	if (!scratch || scratch->walk.depth < 2 ||
	    python_offset_in_loop(scratch, 0) >= PYTHON_PROLOGUE_BYTES)
		return 0;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const __u32 *marks = scratch->runtime.stack.marks;

	if ((__u32)cursor->outer_c_frame - marks[0] >= marks[1] - marks[0])
		return 0;
	cursor->native = 0;
	python_next_native_loop(scratch, scratch->walk.depth - 1);

	__u32 distance = marks[weave_index(cursor->native)] - marks[0];
	__u64 link = cursor->outer_c_frame + RUNTIME_LAYOUT(python, scratch)->c_frame_previous;

	if (python_offset_in_loop(scratch, cursor->native) <
		    RUNTIME_STATE(python, scratch)->file.loop_size &&
	    !(distance & MARK_IN_CHAIN) &&
	    python_read_word(scratch, link) != cursor->outer_c_frame + distance)
		cursor->outer_c_frame += distance;
	return 0;
}
