/*
 * Puts an interpreter's frames in their places among the native ones. Each run of the interpreter's
 * loop keeps something on the native stack, its anchor, so its frames belong to the native frame
 * whose part of the stack holds that address. Runs that keep nothing there are paired with the
 * loop's native frames by counting. Compiled into both BPF and user space.
 */
#pragma once

#include "bpf/shared.h"

/* In a stack mark: the step that led here took a frame pointer. */
#define MARK_IN_CHAIN 1U

/* For a run with no anchor, or too deep to be followed to it: it takes the loop's next frame. */
#define ANCHOR_NEXT_LOOP 1
/* For an address whose low half is 0. It lies in the same word. */
#define ANCHOR_AT_ZERO 2

/* The verifier follows each of them. */
#define WEAVE_FRAMES_IN_A_STEP 32
#define WEAVE_NATIVES_IN_A_STEP 10

/* Or clang derives each field's address anew, which beyond 32 KB takes three instructions. */
#define WEAVE_PIN(value) __asm__ volatile("" : "+r"(value))

/* Zero all but the first two fields. */
struct weave {
	__u32 native_depth;
	/* See walk_may_be_short(). */
	bool may_be_short;

	bool was_short;
	bool native_is_done;
	__u32 native;
	/* Each part in turn is asked whether it has frames for @native. */
	__u32 part;
	struct weave_part {
		__u32 taken;
		__u32 anchor;
		/* How many runs without an anchor the loop's next frame takes, less one. */
		__s32 surplus;
		__u32 counted;
	} parts[MAX_RUNTIME_PARTS];
	/* Of the result. */
	__u32 depth;
};

UNWIND_INLINE __u32 stack_mark(const struct unwind_state *state)
{
	return (unwind_stack_pointer(state) & ~MARK_IN_CHAIN) | (state->in_chain & MARK_IN_CHAIN);
}

/* In code without frame pointers, a chain of them can seem to end at the thread's entry. */
UNWIND_INLINE bool walk_may_be_short(const struct unwind_state *state, enum walk_ending ending)
{
	return ending != WALK_WHOLE || state->in_chain;
}

/* Where the compiler has seen a bound it would drop the remainder, which older verifiers need. */
UNWIND_INLINE __u64 weave_index(__u64 position)
{
	WEAVE_PIN(position);
	return position % MAX_USER_FRAMES;
}

UNWIND_INLINE void weave_put(struct weave *weave, __u64 *result, __u64 frame)
{
	result[weave_index(weave->depth++)] = frame;
}

UNWIND_INLINE bool weave_is_loop(const struct runtime_part *part, __u64 frame)
{
	return frame - part->loop_frame < part->loop_size;
}

UNWIND_INLINE bool weave_is_inner_loop(const struct runtime_part *part, __u64 frame)
{
	return frame - part->loop_frame - part->inner_loop_distance < part->inner_loop_size;
}

/*
 * While a run begins or ends, it has no frame of the loop, or that frame has no run. So where both
 * stacks are whole they are paired from their roots. Returns whether there was more to count.
 */
UNWIND_INLINE bool weave_count(const struct weave *weave, struct weave_part *progress,
			       const struct runtime_stack *stack, const struct runtime_part *part,
			       const __u64 *natives)
{
	__u32 index = progress->counted, position = part->first + index;

	if (stack->frames[part->first % MAX_USER_FRAMES].anchor != ANCHOR_NEXT_LOOP ||
	    weave->may_be_short || stack->depth >= MAX_USER_FRAMES)
		return false;
	if (index >= weave->native_depth && position >= part->end) {
		/* The interpreter's frames broke off. */
		if (progress->surplus < -1)
			progress->surplus = 0;
		return false;
	}
	if (position < part->end && stack->frames[position % MAX_USER_FRAMES].anchor)
		progress->surplus++;
	if (index < weave->native_depth && weave_is_loop(part, natives[index % MAX_USER_FRAMES]))
		progress->surplus--;
	progress->counted++;
	return true;
}

/* Puts the next frame of a run in @result, and with it some that follow. */
UNWIND_INLINE void weave_take_frames(struct weave *weave, struct weave_part *progress,
				     const struct runtime_stack *stack,
				     const struct runtime_part *part, __u64 *result)
{
	__u32 position = part->first + progress->taken;
	__u64 room = smaller(part->end - position, MAX_USER_FRAMES - weave->depth), count = 0;
	const struct runtime_frame *next = &stack->frames[weave_index(position)];

	result += weave_index(weave->depth);
	WEAVE_PIN(next);
	WEAVE_PIN(result);
	if (!room)
		return;
#pragma GCC unroll 1
	do {
		*result++ = RUNTIME_FRAME_WORD(next++);
		count++;
	} while (count < WEAVE_FRAMES_IN_A_STEP && count < room && !next->anchor);
	weave->depth += count;
	progress->taken += count;
}

/*
 * Where there is only one part, puts a frame in @result for each of the next few native ones: the
 * same, or for the loop's, the only frame of its run. It stops at any other case.
 */
UNWIND_INLINE void weave_pass_natives(struct weave *weave, const struct runtime_stack *stack,
				      const __u64 *natives, __u64 *result)
{
	const struct runtime_part *part = stack->parts;
	struct weave_part *progress = weave->parts;
	const __u32 *marks = &stack->marks[weave_index(weave->native)];
	__u32 left = weave->native_depth - weave->native;
	__u64 room = smaller(left - 1, MAX_USER_FRAMES - weave->depth), count;

	natives += weave_index(weave->native);
	result += weave_index(weave->depth);
	WEAVE_PIN(marks);
	WEAVE_PIN(natives);
	WEAVE_PIN(result);
	if (!left)
		return;
#pragma GCC unroll 1
	for (count = 0; count < WEAVE_NATIVES_IN_A_STEP && count < room; count++) {
		__u32 low = *marks++ & ~MARK_IN_CHAIN, size = (*marks & ~MARK_IN_CHAIN) - low;
		__u64 frame = *natives++;

		if (!weave_is_loop(part, frame)) {
			if (progress->anchor - low < size || weave_is_inner_loop(part, frame))
				break;
		} else {
			__u32 position = part->first + progress->taken;
			const struct runtime_frame *next = &stack->frames[weave_index(position)];

			if (position + 1 >= part->end || size > LARGEST_FRAME_BYTES ||
			    progress->anchor == ANCHOR_NEXT_LOOP ||
			    progress->anchor - low >= size || !next[1].anchor ||
			    next[1].anchor == ANCHOR_NEXT_LOOP || next[1].anchor - low < size)
				break;
			frame = RUNTIME_FRAME_WORD(next);
			progress->anchor = next[1].anchor;
			progress->taken++;
			progress->surplus++;
		}
		*result++ = frame;
	}
	weave->native += count;
	weave->depth += count;
}

/* Adds a few frames to @result, innermost first. Returns whether there is more to do. */
UNWIND_INLINE bool weave_step(struct weave *weave, const struct runtime_stack *stack,
			      const __u64 *natives, __u64 *result)
{
	__u64 index = weave->native % MAX_USER_FRAMES;

	WEAVE_PIN(stack);
	if (weave->native >= weave->native_depth || weave->depth >= MAX_USER_FRAMES)
		return false;

	const struct runtime_part *part = &stack->parts[weave->part % MAX_RUNTIME_PARTS];
	struct weave_part *progress = &weave->parts[weave->part % MAX_RUNTIME_PARTS];

	WEAVE_PIN(part);
	WEAVE_PIN(progress);
	if (weave_count(weave, progress, stack, part, natives))
		return true;

	__u32 position = part->first + progress->taken;
	const struct runtime_frame *next = &stack->frames[position % MAX_USER_FRAMES];
	__u32 low = stack->marks[index] & ~MARK_IN_CHAIN, high = stack->marks[index + 1];
	__u32 size = (high & ~MARK_IN_CHAIN) - low;

	if (next->anchor)
		progress->anchor = next->anchor;

	bool in_loop = weave_is_loop(part, natives[index]);
	bool is_counted = next->anchor == ANCHOR_NEXT_LOOP;
	bool holds_anchor = progress->anchor == ANCHOR_NEXT_LOOP ?
				    in_loop && !(is_counted && progress->surplus < 0) :
				    size <= LARGEST_FRAME_BYTES && progress->anchor - low < size;
	bool takes_rest = weave->may_be_short && weave->native + 1 == weave->native_depth;

	if (position >= part->end || !(holds_anchor || takes_rest)) {
		progress->surplus += in_loop;
		weave->native_is_done |= position < part->end && !in_loop &&
					 weave_is_inner_loop(part, natives[index]);
		if (++weave->part < stack->part_count)
			return true;
		if (!weave->native_is_done)
			weave_put(weave, result, natives[index]);
		weave->native_is_done = false;
		weave->part = 0;
		weave->native++;
		if (stack->part_count == 1)
			weave_pass_natives(weave, stack, natives, result);
		return true;
	}
	/* The loop gives way to what it runs. A frame pointer may have skipped it already. */
	if (!weave->native_is_done && !in_loop && (!holds_anchor || high & MARK_IN_CHAIN))
		weave_put(weave, result, natives[index]);
	weave->native_is_done = true;
	weave->was_short |= !holds_anchor;
	progress->surplus -= is_counted;
	weave_take_frames(weave, progress, stack, part, result);
	return true;
}

/* Once weave_step() is done: how a walk that ended with @ending ends now. */
UNWIND_INLINE enum walk_ending weave_ending(const struct weave *weave, enum walk_ending ending)
{
	if (weave->native < weave->native_depth)
		return WALK_TOO_DEEP;
	return weave->was_short && ending == WALK_WHOLE ? WALK_NO_FRAME_POINTER : ending;
}
