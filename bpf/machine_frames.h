/* The frames on the stack: who owns each, and the step by a table's rule or the frame pointer. */
#pragma once

#include "bpf/code_ranges.h"
#include "bpf/own_stack.h"
#include "bpf/runtime_search.h"
#include "bpf/stack_window.h"

/* A runtime's step need not add a frame. */
#define MACHINE_STEP_LIMIT (4 * MAX_USER_FRAMES)

static __always_inline enum walk_phase after_step(struct scratch *scratch, enum walk_ending ending)
{
	scratch->cursor.ending = ending;
	return ending == WALK_GOES_ON ? PHASE_FIND_OWNER : PHASE_STOPPED;
}

static __always_inline void mark_stack(struct scratch *scratch)
{
	__u64 depth = scratch->walk.depth;

	OPAQUE(depth);
	if (settings.runtimes && depth <= MAX_USER_FRAMES)
		scratch->runtime.stack.marks[depth] = stack_mark(&scratch->cursor.state);
}

/* Adds the next frame outwards. Returns false if there is no room. */
static __always_inline bool walk_push(struct scratch *scratch, __u64 frame)
{
	if (scratch->walk.depth >= MAX_USER_FRAMES)
		return false;

	__u64 index = scratch->walk.depth++;

	OPAQUE(index);
	index %= MAX_USER_FRAMES;
	scratch->walk.frames[index] = frame;
	if (settings.runtimes)
		scratch->runtime.stack.marks[index + 1] = scratch->runtime.stack.marks[index];
	return true;
}

static __always_inline enum walk_ending stray_ending(struct scratch *scratch)
{
	struct unwind_state *state = &scratch->cursor.state;

	if (unwind_may_end_fiber(state))
		state->in_fiber = !is_on_own_stack(scratch, unwind_stack_pointer(state) - 1);
	return unwind_stray_ending(state);
}

static __always_inline enum walk_ending frame_at(struct scratch *scratch, __u64 address,
						 __u64 *frame)
{
	enum locate_result result = find_range(scratch, address);

	if (result == LOCATE_NO_ROOM)
		return WALK_TOO_MANY_FILES;
	if (result != LOCATE_FOUND)
		return stray_ending(scratch);
	*frame = scratch->range.first_frame + (address - scratch->range.start);
	if (frame_tag(*frame) == FRAME_JIT && !scratch->key.process)
		scratch->key.process = process_source(scratch);
	return WALK_GOES_ON;
}

/* A runtime may own the code in its own file, and any that no file backs. */
VERIFIED_ONCE int find_owner(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk_cursor *cursor = &scratch->cursor;
	enum walk_ending ending = frame_at(scratch, unwind_address(&cursor->state), &cursor->frame);

	if (ending != WALK_GOES_ON)
		return after_step(scratch, ending);
	if (scratch->walk.depth >= MAX_USER_FRAMES || !cursor->steps_left--)
		return after_step(scratch, WALK_TOO_DEEP);
	mark_stack(scratch);
	if (frame_tag(cursor->frame) != FRAME_JIT) {
		cursor->runtimes_left = scratch->range_runtime & settings.runtimes;
	} else {
		if (!cursor->has_searched && !cursor->runtimes)
			return begin_search(scratch, PHASE_FIND_OWNER);
		cursor->runtimes_left = cursor->runtimes & settings.runtimes;
	}
	return cursor->runtimes_left ? PHASE_STEP_BY_RUNTIME : PHASE_STEP_BY_RULE;
}

/* With one place for each, two frames of a stack could push each other out at every sample. */
static __always_inline struct cached_rule *rule_set(struct scratch *scratch, __u64 frame)
{
	return scratch->rules[(frame * GOLDEN_RATIO >> 48) * RULE_SETS >> 16];
}

/* Or NULL. An id is not reused for other content, so what the cache holds never goes stale. */
static __always_inline const struct unwind_rule *recall_rule(struct scratch *scratch, __u64 frame)
{
	const struct cached_rule *cached = rule_set(scratch, frame);

	OPAQUE(cached);
	if (cached->frame != frame && (++cached)->frame != frame)
		return NULL;
	return &cached->rule;
}

static __always_inline bool find_rule(struct scratch *scratch, __u64 frame)
{
	if (settings.method != WALK_BY_TABLES || frame_tag(frame) != FRAME_FILE) {
		scratch->rule.kind = UNWIND_NO_RULE;
		return true;
	}

	const struct unwind_rule *rule = recall_rule(scratch, frame);

	if (rule) {
		scratch->rule = *rule;
		return true;
	}
	if (!search_table(scratch, frame))
		return false;

	struct cached_rule *set = rule_set(scratch, frame);

	/* An innermost frame seldom recurs, so it takes the place that is given up first. */
	if (scratch->walk.depth)
		set[1] = set[0];
	else
		set++;
	set->frame = frame;
	set->rule = scratch->rule;
	return true;
}

VERIFIED_ONCE int step_by_rule(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct unwind_state *state = &scratch->cursor.state;
	__u64 frame = scratch->cursor.frame;

	if (settings.has_probes && scratch->is_at_entry && !scratch->walk.depth) {
		scratch->rule = RULE_AT_ENTRY;
	} else if (!find_rule(scratch, frame)) {
		walk_push(scratch, frame);
		return after_step(scratch, WALK_COPIED);
	}
	walk_push(scratch, frame + unwind_naming_shift(state, &scratch->rule));
	return after_step(scratch, unwind_step(state, &scratch->rule, read_stack, scratch));
}

/* The steps have stopped. Unless that was at the thread's entry, a runtime may know a way on. */
VERIFIED_ONCE int note_stop(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk_cursor *cursor = &scratch->cursor;
	struct walk *walk = &scratch->walk;
	bool may_be_short = walk_may_be_short(&cursor->state, cursor->ending);

	if (may_be_short && !cursor->has_searched && !cursor->runtimes)
		return begin_search(scratch, PHASE_STOPPED);
	mark_stack(scratch);
	if (cursor->ending == WALK_COPIED) {
		struct walk_gap *gap = &walk->gaps[walk->gap_count++ % MAX_WALK_GAPS];

		gap->state = cursor->state;
		gap->resumed_at = 0;
		gap->depth = walk->depth;
	}
	walk->ending = cursor->failure ?: cursor->ending;
	cursor->runtimes_left = cursor->runtimes & settings.runtimes;
	if (!cursor->runtimes_left)
		return PHASE_FINISH;
	if (may_be_short && cursor->ending != WALK_TOO_DEEP &&
	    cursor->resumptions < MAX_WALK_GAPS - 1)
		return PHASE_RESUME;
	return PHASE_CHOOSE_RUNTIME;
}

/* A runtime has moved the cursor outwards, to a frame of its own. */
static __always_inline enum walk_phase note_resumption(struct scratch *scratch)
{
	struct walk_cursor *cursor = &scratch->cursor;
	struct walk *walk = &scratch->walk;

	if (cursor->ending == WALK_COPIED)
		walk->gaps[(walk->gap_count - 1) % MAX_WALK_GAPS].resumed_at =
			unwind_stack_pointer(&cursor->state);
	else if (!cursor->failure)
		cursor->failure =
			cursor->ending == WALK_WHOLE ? WALK_NO_FRAME_POINTER : cursor->ending;
	cursor->resumptions++;
	return PHASE_FIND_OWNER;
}

/* Turns the next of the plain addresses in @scratch->walk.frames into a frame. */
VERIFIED_ONCE int translate_address(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk *walk = &scratch->walk;
	__u64 *entry = &walk->frames[walk->depth % MAX_USER_FRAMES];

	if (walk->depth >= scratch->cursor.steps_left ||
	    frame_at(scratch, *entry - (walk->depth != 0), entry) != WALK_GOES_ON)
		return PHASE_FINISH;
	walk->depth++;
	return PHASE_TRANSLATE;
}
