/*
 * Most frames are in a file that the walk knows, and have a cached rule of the usual kind. These
 * are taken several to a call, since the kernel's defences against speculation can make a call cost
 * more than a step.
 */
#pragma once

#include "bpf/runtimes.h"

/* The verifier follows each of them. */
#define USUAL_FRAMES_IN_A_TURN 6

/* An unwind_reader as read_held(), which leaves in the window's @value an address that it lacks. */
static __always_inline bool read_held_or_note(void *memory, __u64 address, __u64 *value)
{
	if (read_held(memory, address, value))
		return true;
	((struct scratch *)memory)->window.value = address;
	return false;
}

static __always_inline bool take_usual_step(struct scratch *scratch, __u64 frame)
{
	struct unwind_state *state = &scratch->cursor.state;

	if (settings.method == WALK_BY_TABLES) {
		const struct unwind_rule *rule = recall_rule(scratch, frame);

		return rule && unwind_usual_step(state, rule, read_held_or_note, scratch);
	}
	return !unwind_is_entry(state, &(struct unwind_rule){ .kind = UNWIND_NO_RULE }) &&
	       unwind_frame_pointer(state, read_held_or_note, scratch) == WALK_GOES_ON;
}

/* Does what find_owner() and step_by_rule() would, or else changes nothing and returns false. */
static __always_inline bool take_usual_frame(struct scratch *scratch, __u64 depth)
{
	const struct unwind_state *state = &scratch->cursor.state;
	__u64 address = unwind_address(state);
	__u64 frame = scratch->range.first_frame + (address - scratch->range.start);

	if (!range_holds(&scratch->range, address) || depth >= MAX_USER_FRAMES ||
	    (scratch->range_runtime && is_claimed_by_runtime(scratch, frame)))
		return false;
	if (settings.runtimes)
		scratch->runtime.stack.marks[depth] = stack_mark(state);
	/* Neither counts before the depth does. */
	scratch->walk.frames[depth] = frame;
	return take_usual_step(scratch, frame);
}

/* Moves the range or the window on, where that is what kept a frame from being taken. */
static __always_inline bool ready_usual_frame(struct scratch *scratch)
{
	__u64 address = unwind_address(&scratch->cursor.state);

	if (range_holds(&scratch->range, address))
		/* Only upwards, or two words of one frame could move it to and fro. */
		return scratch->window.value > scratch->window.start &&
		       fill_window(scratch, scratch->window.value);
	if (!recall_range(scratch, address))
		return false;
	if (!scratch->range_runtime && frame_tag(scratch->range.first_frame) == FRAME_FILE)
		return true;
	/* A runtime may want this frame, which is for find_owner() to see. */
	scratch->range.end = scratch->range.start;
	return false;
}

/* The innermost frame is never taken here, and what calls a runtime's file is often JIT code. */
static __always_inline bool may_have_usual_frames(const struct scratch *scratch)
{
	return scratch->walk.depth && frame_tag(scratch->range.first_frame) == FRAME_FILE &&
	       (!scratch->range_runtime ||
		range_holds(&scratch->range, unwind_address(&scratch->cursor.state)));
}

/* Returns whether the next frame may be usual too. */
VERIFIED_ONCE int take_usual_frames(struct scratch *scratch)
{
	if (!scratch)
		return false;
	scratch->window.value = 0;
#pragma GCC unroll 1
	for (__u32 i = 0; i < USUAL_FRAMES_IN_A_TURN; i++) {
		__u64 depth = scratch->walk.depth;

		OPAQUE(depth);
		if (!take_usual_frame(scratch, depth))
			return ready_usual_frame(scratch);
		scratch->walk.depth++;
	}
	return true;
}
