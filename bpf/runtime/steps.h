/*
 * What a runtime gives the walk, and what it may use. bpf/runtime/NAME.h defines struct
 * NAME_layout, struct NAME_cursor and NAME_steps, and includes nothing of the kernel's, so that its
 * walks can be replayed. Its global functions, and no others, have names that begin with NAME_:
 * that is how they are left out of the program while the runtime is not loaded.
 */
#pragma once

#include "bpf/code_store.h"
#include "bpf/machine_frames.h"

/*
 * Each is a VERIFIED_ONCE function, or is left out. It takes one small step and keeps the rest in
 * its cursor. It may nest calls three deep, of which read_user() takes one, and read_stack() and
 * code_end() two. It calls no find_range() while it has use for the code record.
 */
struct runtime_steps {
	/*
	 * For frames on the stack. It is offered each frame in the runtime's file or in JIT code.
	 * It adds frames with walk_push(), moves @scratch->cursor.state to the caller, and returns
	 * a walk_ending; or it changes nothing and returns WALK_DECLINED.
	 */
	int (*step)(struct scratch *scratch);
	/*
	 * Inlined. Whether step() may do anything at this @frame of the runtime's file. Where not,
	 * or without this, only the innermost frame in that file is sure to be offered.
	 */
	bool (*claims)(struct scratch *scratch, __u64 frame);
	/*
	 * The steps have stopped short, at a file with no table yet or at a frame that leads
	 * nowhere. Returns whether it has moved the state on to the next frame of the runtime's
	 * own.
	 */
	int (*resume)(struct scratch *scratch);
	/*
	 * For frames that live off the stack, after the last on it. next() adds them, innermost
	 * first, with runtime_push() and runtime_end_run(). Each returns whether to go on.
	 */
	int (*begin)(struct scratch *scratch);
	int (*next)(struct scratch *scratch);
};

#define RUNTIME_STATE(name, scratch) (&(scratch)->runtime.states[RUNTIME_##name])
#define RUNTIME_LAYOUT(name, scratch) \
	((const struct name##_layout *)RUNTIME_STATE(name, scratch)->file.layout)
#define RUNTIME_CURSOR(name, scratch) ((struct name##_cursor *)(scratch)->runtime.cursors.name)

/* The frame of the first byte of the interpreter's loop. */
static __always_inline __u64 runtime_loop_frame(const struct runtime_state *state)
{
	return (__u64)FRAME_FILE << FRAME_TAG_SHIFT | state->source << 32 | state->file.loop_offset;
}

/*
 * How many frames next() may take in one step. It deducts those after the first from the cursor's
 * @steps_left. In another task's memory a step must be short, since it is taken again for each page
 * that it misses.
 */
static __always_inline __u32 runtime_frames_allowed(const struct scratch *scratch)
{
	return is_foreign(scratch) ? 1 : scratch->cursor.steps_left + 1;
}

/* Adds the next frame outwards. Returns false if there is no room. */
static __always_inline bool runtime_push(struct scratch *scratch, __u64 frame)
{
	struct runtime_stack *stack = &scratch->runtime.stack;

	OPAQUE(stack);

	__u64 depth = stack->depth;

	OPAQUE(depth);
	if (depth >= MAX_USER_FRAMES)
		return false;

	struct runtime_frame *entry = &stack->frames[depth];

	RUNTIME_FRAME_WORD(entry) = frame;
	entry->anchor = 0;
	stack->depth = depth + 1;
	return true;
}

/*
 * The frames added since the last call belong to the run of the interpreter's loop that keeps
 * @anchor on the stack (weave.h). An @anchor of 0 drops them, as does the end of next().
 */
static __always_inline void runtime_end_run(struct scratch *scratch, __u64 anchor)
{
	struct runtime_stack *stack = &scratch->runtime.stack;
	__u32 start = scratch->cursor.run_start;

	if (!anchor)
		stack->depth = start;
	else if (start < stack->depth)
		stack->frames[start % MAX_USER_FRAMES].anchor = (__u32)anchor ?: ANCHOR_AT_ZERO;
	scratch->cursor.run_start = stack->depth;
}

/*
 * For an interpreter whose runs have no anchor, after its last frame. Frames that no run has taken
 * join the outermost run, if there @was_run.
 */
static __always_inline void runtime_end_runs(struct scratch *scratch, bool was_run)
{
	if (was_run)
		scratch->cursor.run_start = scratch->runtime.stack.depth;
	else
		runtime_end_run(scratch, ANCHOR_NEXT_LOOP);
}
