/* Walks the current thread's user stack. */
#pragma once

#include "bpf/rules.h"
#include "bpf/sources.h"

/* Registers are saved below the return address, which is read first. */
#define WINDOW_LEAD_BYTES 64

/* One read of user memory costs as much as many frames, so it takes a window at a time. */
VERIFIED_ONCE int fill_window(struct stack_window *window, __u64 address)
{
	if (!window)
		return false;

	/* Only the page of @address is known to be there. */
	__u64 in_page = address % STACK_PAGE_SIZE;
	__u64 start = address - (in_page < WINDOW_LEAD_BYTES ? in_page : WINDOW_LEAD_BYTES);
	__u64 size = ((address + sizeof(__u64) - 1) | (STACK_PAGE_SIZE - 1)) + 1 - start;

	OPAQUE(size);
	if (size > STACK_WINDOW_BYTES)
		size = STACK_WINDOW_BYTES;
	window->start = start;
	window->size = bpf_probe_read_user(window->bytes, size, (void *)start) ? 0 : size;
	return window->size != 0;
}

VERIFIED_ONCE int read_window(struct stack_window *window, __u64 address)
{
	if (!window)
		return false;

	__u64 offset = address - window->start;

	if (offset >= window->size || offset + sizeof(__u64) > window->size) {
		if (!fill_window(window, address))
			return false;
		offset = address - window->start;
	}
	window->value = *(__u64 *)&window->bytes[offset % STACK_WINDOW_BYTES];
	return true;
}

static __always_inline bool read_stack(void *memory, __u64 address, __u64 *value)
{
	struct stack_window *window = memory;

	if (!read_window(window, address))
		return false;
	*value = window->value;
	return true;
}

VERIFIED_ONCE int step_to_caller(struct scratch *scratch)
{
	if (!scratch)
		return WALK_BAD_FRAME;
	return unwind_step(&scratch->walk.state, &scratch->rule, read_stack, &scratch->window);
}

/* Notes whether @scratch->range is part of an interpreter. */
static __always_inline void notice_runtime(struct scratch *scratch)
{
	__u64 frame = scratch->range.first_frame;

	if (control.runtime_count && !scratch->runtime.source && frame_tag(frame) == FRAME_FILE &&
	    array_at(&runtimes, frame_source(frame)))
		scratch->runtime.source = frame_source(frame);
}

static __always_inline bool recall_range(struct scratch *scratch, __u64 address)
{
	for (__u32 i = 0; i < RECENT_RANGES && i < scratch->recent_count; i++) {
		if (range_holds(&scratch->recent[i], address)) {
			scratch->range = scratch->recent[i];
			return true;
		}
	}
	return false;
}

/* Like locate_code(), but a process's stacks keep returning to the same few files. */
VERIFIED_ONCE int locate_frame(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return LOCATE_NOT_CODE;
	if (!recall_range(scratch, address)) {
		int result = locate_code(scratch, address);

		if (result != LOCATE_FOUND)
			return result;
		scratch->recent[scratch->recent_count++ % RECENT_RANGES] = scratch->range;
	}
	notice_runtime(scratch);
	if (frame_tag(scratch->range.first_frame) == FRAME_JIT && !scratch->key.process)
		scratch->key.process = process_source(scratch);
	return LOCATE_FOUND;
}

static __always_inline enum walk_ending frame_at(struct scratch *scratch, __u64 address,
						 __u64 *frame)
{
	if (!range_holds(&scratch->range, address)) {
		int result = locate_frame(scratch, address);

		if (result == LOCATE_NO_ROOM)
			return WALK_TOO_MANY_FILES;
		if (result != LOCATE_FOUND)
			return unwind_stray_ending(&scratch->walk.state);
	}
	*frame = scratch->range.first_frame + (address - scratch->range.start);
	return WALK_GOES_ON;
}

static __always_inline enum walk_ending take_frame(struct scratch *scratch)
{
	struct walk *walk = &scratch->walk;
	__u64 frame = 0;
	enum walk_ending ending = frame_at(scratch, unwind_address(&walk->state), &frame);

	if (ending != WALK_GOES_ON)
		return ending;
	if (walk->depth >= MAX_USER_FRAMES)
		return WALK_TOO_DEEP;

	bool has_table = find_rule(scratch, frame);

	walk->frames[walk->depth % MAX_USER_FRAMES] =
		frame + (has_table ? unwind_naming_shift(&walk->state, &scratch->rule) : 0);
	ending = has_table ? step_to_caller(scratch) : WALK_COPIED;
	scratch->runtime.stack.marks[walk->depth % MAX_USER_FRAMES + 1] = stack_mark(&walk->state);
	walk->depth++;
	return ending;
}

/* With WALK_COPIED the last frame is that of @scratch->walk.state, not yet stepped from. */
VERIFIED_ONCE int walk_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;
	scratch->key.ending = take_frame(scratch);
	return scratch->key.ending;
}
DEFINE_LOOP(walk_step)

/* Turns the next of the plain addresses in @scratch->walk.frames into a frame. */
VERIFIED_ONCE int translate_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	struct walk *walk = &scratch->walk;
	__u64 *entry = &walk->frames[walk->depth % MAX_USER_FRAMES];

	if (frame_at(scratch, *entry - (walk->depth != 0), entry) != WALK_GOES_ON)
		return 1;
	walk->depth++;
	return 0;
}
DEFINE_LOOP(translate_step)

static __always_inline void walk_reset(struct scratch *scratch, struct mm_struct *mm)
{
	/* Ids are retired at drains, so what is recalled lasts no longer than one. */
	__u64 version = mappings_version(mm);
	__u64 recent_key = hash_mix(version, control.drains);

	if (!version || recent_key != scratch->recent_key)
		scratch->recent_count = 0;
	scratch->recent_key = recent_key;
	vma_cursor_reset(&scratch->vmas, mm);
	scratch->range.end = scratch->range.start;
	scratch->window.size = 0;
	scratch->walk.state.start_stack = mm->start_stack;
	scratch->runtime.source = 0;
	scratch->runtime.stack.depth = 0;
}
