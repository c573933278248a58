/*
 * Walks a user stack, in one flat loop. Each turn asks who owns the next address, and calls that
 * owner's step: a runtime's, or that by the file's table or the frame pointer. Further turns add
 * the frames that runtimes keep off the stack. A step returns the next phase, and calls no other
 * step.
 */
#pragma once

#include "bpf/runtimes.h"
#include "bpf/stack_copy.h"
#include "bpf/usual_frames.h"

/* More than all phases together allow themselves. */
#define WALK_TURN_LIMIT (1 << 20)
#define RUNTIME_FRAMES_IN_A_TURN 8

VERIFIED_ONCE int finish_walk(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;
	scratch->key.ending = scratch->walk.ending;
	scratch->key.runtimes = scratch->cursor.runtimes;
	scratch->key.runtime_is_late = (scratch->cursor.runtimes & ~settings.runtimes) != 0;
	if (scratch->walk.gap_count)
		return PHASE_BEGIN_COPY;
	return settings.runtimes && scratch->runtime.stack.depth ? PHASE_WEAVE : PHASE_DONE;
}

static __always_inline enum walk_phase take_copy_turn(struct scratch *scratch,
						      enum walk_phase phase)
{
	if (phase == PHASE_SCAN_PAGE)
		return scan_page(scratch);
	if (phase == PHASE_READ_PAGE)
		return read_page(scratch);
	return phase == PHASE_BEGIN_COPY ? begin_copy(scratch) : end_copy(scratch);
}

static __always_inline enum walk_phase take_machine_turn(struct scratch *scratch)
{
	if (may_have_usual_frames(scratch) && take_usual_frames(scratch))
		return PHASE_FIND_OWNER;

	enum walk_phase phase = find_owner(scratch);

	if (phase == PHASE_STEP_BY_RUNTIME)
		phase = step_by_runtime(scratch);
	if (phase == PHASE_STEP_BY_RULE)
		phase = step_by_rule(scratch);
	return phase;
}

/* In another task's memory, a turn must be one step, so that it can be undone. */
static __always_inline enum walk_phase take_runtime_turn(struct scratch *scratch)
{
#pragma GCC unroll 1
	for (__u32 i = 0; i < RUNTIME_FRAMES_IN_A_TURN; i++) {
		if (take_runtime_frame(scratch) != PHASE_RUNTIME_FRAME)
			return PHASE_CHOOSE_RUNTIME;
		if (is_foreign(scratch))
			break;
	}
	return PHASE_RUNTIME_FRAME;
}

/* These phases read none of the process's memory, so they are never undone, and share a turn. */
static __always_inline enum walk_phase take_closing_turn(struct scratch *scratch,
							 enum walk_phase phase)
{
	if (phase == PHASE_STOPPED)
		phase = note_stop(scratch);
	if (phase == PHASE_CHOOSE_RUNTIME)
		phase = choose_runtime(scratch);
	if (phase == PHASE_FINISH)
		phase = finish_walk(scratch);
	if (phase == PHASE_WEAVE)
		phase = weave_frames(scratch);
	return phase;
}

static __always_inline enum walk_phase take_turn(struct scratch *scratch)
{
	enum walk_phase phase = scratch->cursor.phase;

	if (phase == PHASE_FIND_OWNER)
		return take_machine_turn(scratch);
	switch (phase) {
	case PHASE_STOPPED:
	case PHASE_CHOOSE_RUNTIME:
	case PHASE_FINISH:
		return take_closing_turn(scratch, phase);
	case PHASE_RESUME:
		return resume_by_runtime(scratch);
	case PHASE_RECALL_RUNTIMES:
		return recall_runtime(scratch);
	case PHASE_SEARCH_RUNTIMES:
		return search_mapping(scratch);
	case PHASE_BEGIN_RUNTIME:
		return begin_runtime(scratch);
	case PHASE_RUNTIME_FRAME:
		return take_runtime_turn(scratch);
	case PHASE_TRANSLATE:
		return translate_address(scratch);
	default:
		return take_copy_turn(scratch, phase);
	}
}

static __always_inline int walk_turn(struct scratch *scratch)
{
	scratch->cursor.phase = take_turn(scratch);
	return scratch->cursor.phase == PHASE_DONE;
}
DEFINE_LOOP(walk_turn)

/* Readies a walk from @scratch->cursor.state. See code_ranges_reset() for @mappings_version. */
static __always_inline void walk_reset(struct scratch *scratch, __u64 mappings_version)
{
	struct walk_cursor *cursor = &scratch->cursor;

	__builtin_memset(&cursor->frame, 0, sizeof(*cursor) - offsetof(struct walk_cursor, frame));
	cursor->phase = PHASE_FIND_OWNER;
	cursor->steps_left = MACHINE_STEP_LIMIT;
	code_ranges_reset(scratch, mappings_version);
	scratch->window.size = 0;
	scratch->walk.depth = 0;
	scratch->walk.gap_count = 0;
	/* Only a runtime's steps use this page, and touching one that is cold costs much. */
	if (!settings.runtimes)
		return;
	scratch->runtime.stack.depth = 0;
	scratch->runtime.stack.part_count = 0;
	scratch->runtime.stack.jit_shares_frame = false;
}

/* Has the walk take the @count plain addresses in @scratch->walk.frames in place of any step. */
static __always_inline void walk_take_addresses(struct scratch *scratch, __u32 count,
						enum walk_ending ending)
{
	scratch->cursor.phase = PHASE_TRANSLATE;
	scratch->cursor.steps_left = count;
	scratch->walk.ending = ending;
}

/* Leaves the frames in @scratch->walk, and how it went in @scratch->key. */
static __always_inline void walk_stack(struct scratch *scratch)
{
	walk_turn_loop(scratch, WALK_TURN_LIMIT);
}
