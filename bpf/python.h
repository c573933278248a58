/*
 * Walks the current thread's CPython frames. The thread may have been stopped halfway through
 * linking one, so a run of the loop whose frames do not add up is left out, and stays a C frame.
 */
#pragma once

#include "bpf/python_code.h"

/* In the C library's thread: glibc's first keys, as pairs of words, and musl's pointer to them. */
#define GLIBC_THREAD_KEYS 0x310
#define MUSL_THREAD_KEYS 0x80
/* Every version's PyThreadState has its thread_id among these words. */
#define PYTHON_THREAD_ID_FIRST 128
#define PYTHON_THREAD_ID_WORDS 8
#define PYTHON_ANY_THREAD_ID 0
#define PYTHON_THREAD_STATE_BYTES 512
#define LOWEST_POINTER 0x10000
/* Frames that are not shown take steps too. */
#define PYTHON_STEP_LIMIT (2 * MAX_USER_FRAMES)

enum python_frame_result {
	PYTHON_FRAME_BAD,
	PYTHON_FRAME_TAKEN,
	PYTHON_FRAME_ENTRY,
	PYTHON_FRAME_NO_ROOM,
};

VERIFIED_ONCE int python_is_thread_state(struct scratch *scratch, __u64 address, __u32 id_offset)
{
	__u64 words[PYTHON_THREAD_ID_WORDS];

	if (!scratch ||
	    !read_user(&scratch->runtime, words, sizeof(words), address + PYTHON_THREAD_ID_FIRST))
		return false;
	for (__u32 i = 0; i < PYTHON_THREAD_ID_WORDS; i++) {
		if (words[i] == scratch->runtime.thread_pointer &&
		    (id_offset == PYTHON_ANY_THREAD_ID ||
		     id_offset == PYTHON_THREAD_ID_FIRST + i * sizeof(__u64))) {
			scratch->runtime.python.thread_state = address;
			return true;
		}
	}
	return false;
}

static long python_key_callback(__u32 index, struct loop *loop)
{
	struct runtime_scratch *runtime = &loop->scratch->runtime;
	__u64 value = runtime->key_words[index % (2 * THREAD_KEYS)];

	if (value < LOWEST_POINTER)
		return 0;
	return python_is_thread_state(loop->scratch, value, runtime->python.thread_id_offset) ? 1 :
												0;
}

VERIFIED_ONCE int python_search_keys(struct scratch *scratch, __u64 keys)
{
	struct loop loop = { scratch };

	if (!scratch || !read_user(&scratch->runtime, scratch->runtime.key_words,
				   sizeof(scratch->runtime.key_words), keys))
		return false;
	scratch->runtime.python.thread_state = 0;
	bpf_loop(2 * THREAD_KEYS, python_key_callback, &loop, 0);
	return scratch->runtime.python.thread_state != 0;
}

/*
 * CPython keeps each thread's state under a pthread key, also while the thread has let go of the
 * GIL. It is known by pointing back to its thread, which saves finding the key's number.
 */
static __always_inline bool python_find_thread_state(struct scratch *scratch, __u32 id_offset)
{
	__u64 thread = scratch->runtime.thread_pointer, keys;

	scratch->runtime.python.thread_id_offset = id_offset;
	return python_search_keys(scratch, thread + GLIBC_THREAD_KEYS) ||
	       (read_user_word(&scratch->runtime, thread + MUSL_THREAD_KEYS, &keys) &&
		keys >= LOWEST_POINTER && python_search_keys(scratch, keys));
}

/* Adds the frame at the cursor to the stack, if a traceback would show it, and moves outwards. */
VERIFIED_ONCE int python_take_frame(struct scratch *scratch)
{
	if (!scratch)
		return PYTHON_FRAME_BAD;

	struct runtime_scratch *runtime = &scratch->runtime;
	const struct python_layout *layout = &runtime->runtime.python;
	struct python_cursor *cursor = &runtime->python;
	const __u8 *frame = cursor->frame_bytes;
	bool is_object = layout->linkage == PYTHON_PAIRED_CHAINS;

	if (!cursor->frame ||
	    !read_user(&scratch->runtime, cursor->frame_bytes, layout->frame_size, cursor->frame))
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
	return runtime_stack_push(runtime, cursor->code_hash, position) ? PYTHON_FRAME_TAKEN :
									  PYTHON_FRAME_NO_ROOM;
}

/* Keeps the frames taken since the last call, or drops them where @anchor is 0. */
static __always_inline void python_end_run(struct runtime_scratch *runtime, __u64 anchor)
{
	struct runtime_stack *stack = &runtime->stack;
	__u32 start = runtime->python.run_start;

	if (!anchor)
		stack->depth = start;
	else if (start < stack->depth)
		stack->frames[start % MAX_USER_FRAMES].anchor = anchor;
	runtime->python.run_start = stack->depth;
}

/* Moves to the next C frame outwards. Returns false at the root, which belongs to no run. */
VERIFIED_ONCE int python_next_c_frame(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct python_layout *layout = &scratch->runtime.runtime.python;
	struct python_cursor *cursor = &scratch->runtime.python;

	cursor->c_frame = cursor->outer_c_frame;
	/* The root is part of the thread's state, and 3.10 leaves garbage in its link. */
	if (cursor->c_frame - cursor->thread_state < PYTHON_THREAD_STATE_BYTES) {
		cursor->outer_c_frame = 0;
		return false;
	}
	return read_user_word(&scratch->runtime, cursor->c_frame + layout->c_frame_previous,
			      &cursor->outer_c_frame) &&
	       cursor->outer_c_frame;
}

/* 3.10. Follows both chains at once, to count by how much they differ. */
VERIFIED_ONCE int python_count_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	struct python_cursor *cursor = &scratch->runtime.python;
	bool has_frame = cursor->frame;
	bool has_c_frame = cursor->outer_c_frame && python_next_c_frame(scratch);

	if (has_frame)
		read_user_word(&scratch->runtime,
			       cursor->frame + scratch->runtime.runtime.python.frame_previous,
			       &cursor->frame);
	cursor->surplus += has_frame - has_c_frame;
	return !has_frame && !has_c_frame;
}
DEFINE_LOOP(python_count_step)

/* The three steps below are not global functions, since Linux 6.1 allows calls only 8 deep. */

/*
 * 3.10. Surplus frames are at the inner end: in a return, or a generator's throw. A surplus C frame
 * is at the outer end, where greenlet adds one, but for two instructions of a call.
 */
static __always_inline int python_paired_step(struct scratch *scratch)
{
	struct python_cursor *cursor = &scratch->runtime.python;

	if (python_take_frame(scratch) != PYTHON_FRAME_TAKEN)
		return 1;
	if (cursor->surplus > 0) {
		cursor->surplus--;
		return 0;
	}
	if (!python_next_c_frame(scratch))
		return 1;
	python_end_run(&scratch->runtime, cursor->c_frame);
	return 0;
}
DEFINE_LOOP(python_paired_step)

static __always_inline bool python_begin_run(struct scratch *scratch)
{
	struct python_cursor *cursor = &scratch->runtime.python;

	cursor->frame = cursor->outer_frame;
	return python_next_c_frame(scratch) &&
	       read_user_word(&scratch->runtime,
			      cursor->outer_c_frame +
				      scratch->runtime.runtime.python.c_frame_current,
			      &cursor->outer_frame);
}

/* 3.11 and 3.12. A run ends where the next one's frames begin. */
static __always_inline int python_c_frame_step(struct scratch *scratch)
{
	struct python_cursor *cursor = &scratch->runtime.python;

	if (cursor->frame == cursor->outer_frame) {
		python_end_run(&scratch->runtime, cursor->c_frame);
		return !python_begin_run(scratch);
	}

	int result = python_take_frame(scratch);

	if (result == PYTHON_FRAME_NO_ROOM) {
		python_end_run(&scratch->runtime, cursor->c_frame);
		return 1;
	}
	if (result == PYTHON_FRAME_BAD) {
		python_end_run(&scratch->runtime, 0);
		cursor->frame = cursor->outer_frame;
	}
	return 0;
}
DEFINE_LOOP(python_c_frame_step)

/* 3.13. */
static __always_inline int python_entry_step(struct scratch *scratch)
{
	__u64 address = scratch->runtime.python.frame;
	int result = python_take_frame(scratch);

	if (result == PYTHON_FRAME_ENTRY)
		python_end_run(&scratch->runtime, address);
	if (result == PYTHON_FRAME_NO_ROOM)
		python_end_run(&scratch->runtime, ANCHOR_NEXT_LOOP);
	return result == PYTHON_FRAME_BAD || result == PYTHON_FRAME_NO_ROOM;
}
DEFINE_LOOP(python_entry_step)

static __always_inline void python_rewind(struct runtime_scratch *runtime)
{
	const struct python_layout *layout = &runtime->runtime.python;
	struct python_cursor *cursor = &runtime->python;

	if (layout->linkage != PYTHON_C_FRAMES)
		read_user_word(runtime, cursor->thread_state + layout->thread_frame,
			       &cursor->frame);
	if (layout->linkage != PYTHON_ENTRY_FRAMES)
		read_user_word(runtime, cursor->thread_state + layout->thread_c_frame,
			       &cursor->outer_c_frame);
}

static __always_inline bool python_may_run(struct scratch *scratch)
{
	return python_find_thread_state(scratch, PYTHON_ANY_THREAD_ID);
}

static __always_inline void python_walk(struct scratch *scratch)
{
	struct runtime_scratch *runtime = &scratch->runtime;
	const struct python_layout *layout = &runtime->runtime.python;
	struct python_cursor *cursor = &runtime->python;

	if (!python_find_thread_state(scratch, layout->thread_id))
		return;
	cursor->code = 0;
	cursor->run_start = 0;
	cursor->surplus = 0;
	python_rewind(runtime);
	if (layout->linkage == PYTHON_PAIRED_CHAINS) {
		python_count_step_loop(scratch, MAX_USER_FRAMES);
		python_rewind(runtime);
		python_paired_step_loop(scratch, PYTHON_STEP_LIMIT);
	} else if (layout->linkage == PYTHON_ENTRY_FRAMES) {
		python_entry_step_loop(scratch, PYTHON_STEP_LIMIT);
	} else if (read_user_word(&scratch->runtime,
				  cursor->outer_c_frame + layout->c_frame_current,
				  &cursor->outer_frame) &&
		   python_begin_run(scratch)) {
		python_c_frame_step_loop(scratch, PYTHON_STEP_LIMIT);
	}
	python_end_run(runtime, 0);
}
