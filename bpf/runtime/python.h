/*
 * Walks the current thread's CPython frames. The thread may have been stopped halfway through
 * linking one, so a run of the loop whose frames do not add up is left out, and stays a C frame.
 */
#pragma once

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/python_code.h"
#include "bpf/runtime/python_native.h"
#include "bpf/runtime/python_threads.h"

enum python_frame_result {
	PYTHON_FRAME_BAD,
	PYTHON_FRAME_TAKEN,
	PYTHON_FRAME_ENTRY,
	PYTHON_FRAME_NO_ROOM,
	/* It is to be taken again after python_read_code(). */
	PYTHON_FRAME_UNREAD,
};

/* Where the instructions begin that @frame runs, or 0. */
static __always_inline __u64 python_bytecode(struct scratch *scratch, const __u8 *frame)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 copy = layout->code_bytecode_copies ?
			     FIELD_AT(__u32, frame, layout->frame_bytecode_copy) :
			     0;

	if (!copy)
		return cursor->code + layout->code_size;
	read_user_word(scratch, cursor->code + layout->code_bytecode_copies, cursor->words);
	/* The array of copies follows its length. */
	read_user_word(scratch, cursor->words[0] + (1 + copy) * sizeof(__u64), cursor->words);
	return cursor->words[0];
}

static __always_inline bool python_push(struct scratch *scratch, __u64 position)
{
	return runtime_push(
		scratch, code_frame(scratch, RUNTIME_CURSOR(python, scratch)->code_hash, position));
}

/* 3.10. Adds the frame at the cursor to the stack, and moves outwards. */
static __always_inline bool python_take_frame_object(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	/* These lie on the heap, so the window is left to the C frames. */
	const __u64 *frame = cursor->glance;

	if (!cursor->frame ||
	    !read_user(scratch, cursor->glance, layout->frame_size, cursor->frame))
		return false;

	__u64 code = FIELD_AT(__u64, frame, layout->frame_code);
	__u64 previous = FIELD_AT(__u64, frame, layout->frame_previous);
	/* Before a frame's first instruction its index is -1, and its position 0. */
	__u32 position = FIELD_AT(__u32, frame, layout->frame_instruction) + 1;

	if (!code)
		return false;
	if (code != cursor->code) {
		cursor->code = code;
		cursor->version_key = 0;
		if (!python_read_code(scratch))
			return false;
	}
	cursor->frame = previous;
	return python_push(scratch, position);
}

/* The same since 3.11, for a frame that a traceback would show. */
static __always_inline enum python_frame_result python_take_frame(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const __u8 *frame =
		cursor->frame ? read_frame(scratch, cursor->frame, layout->frame_size) : NULL;

	if (!frame)
		return PYTHON_FRAME_BAD;
	if (frame[layout->frame_owner] >= PYTHON_OWNED_BY_C_STACK) {
		cursor->entry_frame = cursor->frame;
		cursor->frame = FIELD_AT(__u64, frame, layout->frame_previous);
		return PYTHON_FRAME_ENTRY;
	}

	__u64 code = FIELD_AT(__u64, frame, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS;

	if (!code)
		return PYTHON_FRAME_BAD;
	if (code != cursor->code && !python_recall_code(scratch, frame, code))
		return PYTHON_FRAME_UNREAD;
	cursor->frame = FIELD_AT(__u64, frame, layout->frame_previous);

	__u64 position = sizeof(__u16) - python_bytecode(scratch, frame);

	position += FIELD_AT(__u64, frame, layout->frame_instruction);
	position /= sizeof(__u16);
	if (position > cursor->code_length)
		return PYTHON_FRAME_BAD;
	if (position <= cursor->first_traceable && layout->code_first_traceable &&
	    frame[layout->frame_owner] != PYTHON_OWNED_BY_GENERATOR)
		return PYTHON_FRAME_TAKEN;
	return python_push(scratch, position) ? PYTHON_FRAME_TAKEN : PYTHON_FRAME_NO_ROOM;
}

/* Returns whether anything but the next frame comes next. */
static __always_inline int python_frame_turn(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	cursor->result = python_take_frame(scratch);
	return cursor->result != PYTHON_FRAME_TAKEN || cursor->frame == cursor->outer_frame;
}
DEFINE_LOOP(python_frame_turn)

/* Takes frames up to the end of their run, or to code that must be read. Returns how that went. */
static __always_inline enum python_frame_result python_take_frames(struct scratch *scratch)
{
	const struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	scratch->cursor.steps_left -=
		python_frame_turn_loop(scratch, runtime_frames_allowed(scratch)) - 1;
	if (cursor->result == PYTHON_FRAME_UNREAD && !python_read_code(scratch))
		return PYTHON_FRAME_BAD;
	return cursor->result;
}

/* Moves to the next C frame outwards. Returns false at the root, which belongs to no run. */
VERIFIED_ONCE int python_next_c_frame(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	cursor->c_frame = cursor->outer_c_frame;
	/* The root is part of the thread's state, and 3.10 leaves garbage in its link. */
	if (cursor->c_frame - cursor->thread_state < PYTHON_THREAD_STATE_BYTES) {
		cursor->outer_c_frame = 0;
		return false;
	}

	__u64 link = cursor->c_frame + layout->c_frame_previous;

	if (layout->linkage == PYTHON_PAIRED_CHAINS)
		cursor->outer_c_frame = read_window(scratch, link) ? scratch->window.value : 0;
	else
		cursor->outer_c_frame = python_read_word(scratch, link);
	return cursor->outer_c_frame != 0;
}

VERIFIED_ONCE int python_rewind(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (layout->linkage != PYTHON_C_FRAMES)
		cursor->frame =
			python_read_word(scratch, cursor->thread_state + layout->thread_frame);
	if (layout->linkage != PYTHON_ENTRY_FRAMES)
		cursor->outer_c_frame =
			python_read_word(scratch, cursor->thread_state + layout->thread_c_frame);
	return 0;
}

/* 3.10. The C frames have run out: counts the frames that are left, and then starts again. */
static __always_inline void python_count_surplus(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (cursor->frame && cursor->surplus++ < MAX_USER_FRAMES) {
		read_user_word(scratch,
			       cursor->frame + RUNTIME_LAYOUT(python, scratch)->frame_previous,
			       &cursor->frame);
		return;
	}
	cursor->counts_surplus = false;
	cursor->knows_surplus = true;
	scratch->runtime.stack.depth = scratch->cursor.run_start = cursor->first_depth;
	python_rewind(scratch);
}

/*
 * 3.10. Surplus frames are at the inner end: in a return, or a generator's throw. A surplus C frame
 * is at the outer end, where greenlet adds one, but for two instructions of a call.
 */
static __always_inline bool python_pair_frame(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (cursor->surplus) {
		cursor->surplus--;
	} else if (python_next_c_frame(scratch)) {
		runtime_end_run(scratch, cursor->c_frame);
	} else {
		cursor->surplus = 1;
		cursor->counts_surplus = true;
		return !cursor->knows_surplus;
	}
	return true;
}

/* 3.11 and 3.12. A run ends where the frames of the C frame outside it begin. */
static __always_inline bool python_find_run_end(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	return read_user_word(
		scratch, cursor->outer_c_frame + RUNTIME_LAYOUT(python, scratch)->c_frame_current,
		&cursor->outer_frame);
}

/* Takes a step towards the next thread state, and readies its frames once it is there. */
VERIFIED_ONCE int python_next_state(struct scratch *scratch)
{
	if (!scratch || !python_seek_state(scratch))
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (!cursor->thread_state)
		return true;
	cursor->surplus = 0;
	cursor->counts_surplus = cursor->knows_surplus = false;
	cursor->first_depth = scratch->runtime.stack.depth;
	python_rewind(scratch);
	if (RUNTIME_LAYOUT(python, scratch)->linkage != PYTHON_C_FRAMES)
		return true;
	python_skip_new_c_frame(scratch);
	/* As at the end of an empty run. */
	if (!python_find_run_end(scratch))
		cursor->thread_state = 0;
	cursor->frame = cursor->outer_frame;
	return true;
}

/* Returns false at the end of the thread state's frames. */
static __always_inline bool python_next_frame(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);

	if (cursor->counts_surplus) {
		python_count_surplus(scratch);
		return true;
	}
	if (layout->linkage == PYTHON_PAIRED_CHAINS)
		return python_take_frame_object(scratch) && python_pair_frame(scratch);
	if (layout->linkage == PYTHON_C_FRAMES && cursor->frame == cursor->outer_frame) {
		runtime_end_run(scratch, cursor->c_frame);
		return python_next_c_frame(scratch) && python_find_run_end(scratch);
	}

	enum python_frame_result result = python_take_frames(scratch);

	if (result == PYTHON_FRAME_NO_ROOM) {
		runtime_end_run(scratch, layout->linkage == PYTHON_C_FRAMES ? cursor->c_frame :
									      ANCHOR_NEXT_LOOP);
		return false;
	}
	if (layout->linkage == PYTHON_ENTRY_FRAMES) {
		if (result == PYTHON_FRAME_ENTRY)
			runtime_end_run(scratch, cursor->entry_frame);
		return result != PYTHON_FRAME_BAD;
	}
	if (result == PYTHON_FRAME_BAD) {
		runtime_end_run(scratch, 0);
		cursor->frame = cursor->outer_frame;
	}
	return true;
}

VERIFIED_ONCE int python_begin(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	cursor->code = cursor->file = cursor->outer_frame = 0;
	python_begin_states(scratch);
	python_begin_epoch(scratch);
	return true;
}

VERIFIED_ONCE int python_next(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (!cursor->thread_state)
		return python_next_state(scratch);
	if (!python_next_frame(scratch)) {
		runtime_end_run(scratch, 0);
		cursor->thread_state = 0;
	}
	return true;
}

static const struct runtime_steps python_steps = {
	.step = python_step, .claims = python_claims, .begin = python_begin, .next = python_next
};
