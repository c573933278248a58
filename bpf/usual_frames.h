/*
 * Most frames are in the file of the frame before, have a cached rule of the usual kind, and lie in
 * the stack's window. These are taken several to a call, since the kernel's defences against
 * speculation can make a call cost more than a step.
 */
#pragma once

#include "bpf/runtimes.h"

/* The verifier follows each of them. */
#define USUAL_FRAMES_IN_A_TURN 6

static __always_inline bool take_usual_step(struct scratch *scratch, __u64 frame)
{
	struct unwind_state *state = &scratch->cursor.state;

	if (settings.method == WALK_BY_TABLES) {
		const struct unwind_rule *rule = recall_rule(scratch, frame);

		return rule && unwind_usual_step(state, rule, read_held, scratch);
	}
	return !unwind_is_entry(state, &(struct unwind_rule){ .kind = UNWIND_NO_RULE }) &&
	       unwind_frame_pointer(state, read_held, scratch) == WALK_GOES_ON;
}

/* Does what find_owner() and step_by_rule() would, or else changes nothing and returns false. */
static __always_inline bool take_usual_frame(struct scratch *scratch)
{
	const struct unwind_state *state = &scratch->cursor.state;
	__u64 address = unwind_address(state), depth = scratch->walk.depth;
	__u64 frame = scratch->range.first_frame + (address - scratch->range.start);

	OPAQUE(depth);
	if (!range_holds(&scratch->range, address) || depth >= MAX_USER_FRAMES ||
	    is_claimed_by_runtime(scratch, frame))
		return false;
	if (settings.runtimes)
		scratch->runtime.stack.marks[depth] = stack_mark(state);
	/* Neither counts before the depth does. */
	scratch->walk.frames[depth] = frame;
	if (!take_usual_step(scratch, frame))
		return false;
	scratch->walk.depth++;
	return true;
}

/* The innermost frame is never taken here, and the next must be in a file. */
static __always_inline bool may_have_usual_frames(const struct scratch *scratch)
{
	return range_holds(&scratch->range, unwind_address(&scratch->cursor.state)) &&
	       scratch->walk.depth && frame_tag(scratch->range.first_frame) == FRAME_FILE;
}

/* Returns whether it took as many as it may. */
VERIFIED_ONCE int take_usual_frames(struct scratch *scratch)
{
	if (!scratch)
		return false;
#pragma GCC unroll 1
	for (__u32 i = 0; i < USUAL_FRAMES_IN_A_TURN; i++) {
		if (!take_usual_frame(scratch))
			return false;
	}
	return true;
}
