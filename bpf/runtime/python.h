/*
 * Walks the current thread's CPython frames. The thread may have been stopped halfway through
 * linking one, so a run of the loop whose frames do not add up is left out, and stays a C frame.
 */
#pragma once

#include "bpf/runtime/python_code.h"
#include ARCH_HEADER(thread_keys.h)

#define PYTHON_THREAD_STATE_BYTES 512
#define LOWEST_POINTER 0x10000

enum python_frame_result {
	PYTHON_FRAME_BAD,
	PYTHON_FRAME_TAKEN,
	PYTHON_FRAME_ENTRY,
	PYTHON_FRAME_NO_ROOM,
};

VERIFIED_ONCE int python_try_key(struct scratch *scratch, __u32 index)
{
	if (!RUNTIME_RUNS(python, scratch))
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 value = cursor->key_words[index % (2 * PYTHON_THREAD_KEYS)], thread;

	if (value < LOWEST_POINTER ||
	    !read_user_word(scratch, value + RUNTIME_LAYOUT(python, scratch)->thread_id, &thread) ||
	    thread != scratch->thread.thread_pointer)
		return false;
	cursor->thread_state = value;
	return true;
}

static long python_key_callback(__u32 index, struct loop *loop)
{
	return python_try_key(loop->scratch, index) ? 1 : 0;
}

static __always_inline bool python_search_keys(struct scratch *scratch, __u64 keys)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	struct loop loop = { scratch };

	cursor->thread_state = 0;
	if (read_user(scratch, cursor->key_words, sizeof(cursor->key_words), keys))
		bpf_loop(2 * PYTHON_THREAD_KEYS, python_key_callback, &loop, 0);
	return cursor->thread_state != 0;
}

/*
 * CPython keeps each thread's state under a pthread key, also while the thread has let go of the
 * GIL. It is known by pointing back to its thread, which saves finding the key's number.
 */
static __always_inline bool python_find_thread_state(struct scratch *scratch)
{
	__u64 thread = scratch->thread.thread_pointer;
	__u64 *keys = RUNTIME_CURSOR(python, scratch)->words;

	return python_search_keys(scratch, thread + GLIBC_THREAD_KEYS) ||
	       (read_user_word(scratch, thread + MUSL_THREAD_KEYS, keys) &&
		*keys >= LOWEST_POINTER && python_search_keys(scratch, *keys));
}

/* Adds the frame at the cursor to the stack, if a traceback would show it, and moves outwards. */
static __always_inline enum python_frame_result python_take_frame(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const __u8 *frame = cursor->frame_bytes;
	bool is_object = layout->linkage == PYTHON_PAIRED_CHAINS;

	if (!cursor->frame ||
	    !read_user(scratch, cursor->frame_bytes, layout->frame_size, cursor->frame))
		return PYTHON_FRAME_BAD;
	cursor->frame = PYTHON_FIELD(__u64, frame, layout->frame_previous);
	if (!is_object && frame[layout->frame_owner] == PYTHON_OWNED_BY_C_STACK)
		return PYTHON_FRAME_ENTRY;

	__u64 code = PYTHON_FIELD(__u64, frame, layout->frame_code);

	if (!code || (code != cursor->code && !python_load_code(scratch, code)))
		return PYTHON_FRAME_BAD;

	/* Before a frame's first instruction its index is -1, and its position 0. */
	__u64 position = PYTHON_FIELD(__u32, frame, layout->frame_instruction) + 1;

	if (!is_object) {
		const __u8 *bytes = cursor->code_bytes;
		__u64 instruction = PYTHON_FIELD(__u64, frame, layout->frame_instruction);

		position = (instruction + sizeof(__u16) - code - layout->code_size) / sizeof(__u16);
		if (position > PYTHON_FIELD(__u64, bytes, PYTHON_OBJECT_LENGTH))
			return PYTHON_FRAME_BAD;
		if (position <= PYTHON_FIELD(__u32, bytes, layout->code_first_traceable) &&
		    frame[layout->frame_owner] != PYTHON_OWNED_BY_GENERATOR)
			return PYTHON_FRAME_TAKEN;
	}
	return runtime_push(scratch, code_frame(scratch, cursor->code_hash, position)) ?
		       PYTHON_FRAME_TAKEN :
		       PYTHON_FRAME_NO_ROOM;
}

/* Moves to the next C frame outwards. Returns false at the root, which belongs to no run. */
VERIFIED_ONCE int python_next_c_frame(struct scratch *scratch)
{
	if (!RUNTIME_RUNS(python, scratch))
		return false;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	cursor->c_frame = cursor->outer_c_frame;
	/* The root is part of the thread's state, and 3.10 leaves garbage in its link. */
	if (cursor->c_frame - cursor->thread_state < PYTHON_THREAD_STATE_BYTES) {
		cursor->outer_c_frame = 0;
		return false;
	}
	return read_user_word(scratch, cursor->c_frame + layout->c_frame_previous,
			      &cursor->outer_c_frame) &&
	       cursor->outer_c_frame;
}

VERIFIED_ONCE int python_rewind(struct scratch *scratch)
{
	if (!RUNTIME_RUNS(python, scratch))
		return 0;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (layout->linkage != PYTHON_C_FRAMES)
		read_user_word(scratch, cursor->thread_state + layout->thread_frame,
			       &cursor->frame);
	if (layout->linkage != PYTHON_ENTRY_FRAMES)
		read_user_word(scratch, cursor->thread_state + layout->thread_c_frame,
			       &cursor->outer_c_frame);
	return 0;
}

/* 3.10. Follows both chains at once, to count by how much they differ. */
static __always_inline void python_count_surplus(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	bool has_frame = cursor->frame;
	bool has_c_frame = cursor->outer_c_frame && python_next_c_frame(scratch);

	if (has_frame)
		read_user_word(scratch,
			       cursor->frame + RUNTIME_LAYOUT(python, scratch)->frame_previous,
			       &cursor->frame);
	cursor->surplus += has_frame - has_c_frame;
	cursor->counting_steps = has_frame || has_c_frame ? cursor->counting_steps - 1 : 0;
	if (!cursor->counting_steps)
		python_rewind(scratch);
}

/*
 * 3.10. Surplus frames are at the inner end: in a return, or a generator's throw. A surplus C frame
 * is at the outer end, where greenlet adds one, but for two instructions of a call.
 */
static __always_inline bool python_pair_frame(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (cursor->surplus > 0) {
		cursor->surplus--;
		return true;
	}
	if (!python_next_c_frame(scratch))
		return false;
	runtime_end_run(scratch, cursor->c_frame);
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

VERIFIED_ONCE int python_begin(struct scratch *scratch)
{
	if (!RUNTIME_RUNS(python, scratch) || !python_find_thread_state(scratch))
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	enum python_linkage linkage = RUNTIME_LAYOUT(python, scratch)->linkage;

	cursor->code = 0;
	cursor->surplus = 0;
	cursor->counting_steps = linkage == PYTHON_PAIRED_CHAINS ? MAX_USER_FRAMES : 0;
	python_rewind(scratch);
	if (linkage != PYTHON_C_FRAMES)
		return true;
	/* As at the end of an empty run. */
	if (!python_find_run_end(scratch))
		return false;
	cursor->frame = cursor->outer_frame;
	return true;
}

VERIFIED_ONCE int python_next(struct scratch *scratch)
{
	if (!RUNTIME_RUNS(python, scratch))
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u64 address = cursor->frame;

	if (cursor->counting_steps) {
		python_count_surplus(scratch);
		return true;
	}
	if (layout->linkage == PYTHON_C_FRAMES && address == cursor->outer_frame) {
		runtime_end_run(scratch, cursor->c_frame);
		return python_next_c_frame(scratch) && python_find_run_end(scratch);
	}

	enum python_frame_result result = python_take_frame(scratch);

	if (layout->linkage == PYTHON_PAIRED_CHAINS)
		return result == PYTHON_FRAME_TAKEN && python_pair_frame(scratch);
	if (result == PYTHON_FRAME_NO_ROOM) {
		runtime_end_run(scratch, layout->linkage == PYTHON_C_FRAMES ? cursor->c_frame :
									      ANCHOR_NEXT_LOOP);
		return false;
	}
	if (layout->linkage == PYTHON_ENTRY_FRAMES) {
		if (result == PYTHON_FRAME_ENTRY)
			runtime_end_run(scratch, address);
		return result != PYTHON_FRAME_BAD;
	}
	if (result == PYTHON_FRAME_BAD) {
		runtime_end_run(scratch, 0);
		cursor->frame = cursor->outer_frame;
	}
	return true;
}

static const struct runtime_steps python_steps = { .begin = python_begin, .next = python_next };
