/* Tells V8's builtins from native code, and finds the way back to them where that has no table. */
#pragma once

#include "bpf/runtime/node_code.h"

#define NODE_RESUME_FILES 4
#define NODE_RESUME_FRAMES 64

static __always_inline __u64 node_file_frame(const struct scratch *scratch)
{
	return (__u64)FRAME_FILE << FRAME_TAG_SHIFT | RUNTIME_STATE(node, scratch)->source << 32;
}

static __always_inline bool node_is_builtin_in_file(struct scratch *scratch, __u64 frame)
{
	const struct node_layout *layout = NODE_LAYOUT(scratch);

	return frame - node_file_frame(scratch) - layout->builtins_offset <
	       layout->builtins_end - layout->builtins_offset;
}

/*
 * Whether the cursor's frame, in @scratch->range, is a builtin. V8 maps them again at the end of
 * its code, or else copies them there, and then the frame becomes the one in the file.
 */
VERIFIED_ONCE int node_is_builtin(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return false;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);

	if (frame_tag(cursor->frame) != FRAME_JIT)
		return node_is_builtin_in_file(scratch, cursor->frame);

	__u64 size = layout->builtins_end - layout->builtins_page;
	__u64 copy =
		(scratch->range.end - size + NODE_CODE_ALIGNMENT) & -(__u64)NODE_HEAP_PAGE_BYTES;

	if (copy < scratch->range.start || address - copy >= size ||
	    node_word(scratch, copy) != layout->builtins_word)
		return false;
	cursor->frame = node_file_frame(scratch) + layout->builtins_page + (address - copy);
	return true;
}

static __always_inline bool node_read_word(void *scratch, __u64 address, __u64 *value)
{
	return read_user_word(scratch, address, value);
}

VERIFIED_ONCE int node_follow_chain(struct scratch *scratch)
{
	return scratch && unwind_frame_pointer(&NODE(scratch)->resumed, node_read_word, scratch) ==
				  WALK_GOES_ON;
}

/* Follows the chain out of the native code in @scratch->range. Returns where that leads, or 0. */
VERIFIED_ONCE __u64 node_leave_range(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct node_cursor *cursor = NODE(scratch);

	for (__u32 i = 0; i < NODE_RESUME_FRAMES; i++) {
		if (!node_follow_chain(scratch))
			return 0;

		__u64 address = unwind_address(&cursor->resumed);

		cursor->frame = scratch->range.first_frame + (address - scratch->range.start);
		if (!range_holds(&scratch->range, address) ||
		    node_is_builtin_in_file(scratch, cursor->frame))
			return address;
	}
	return 0;
}

/* Node's own C++ keeps frame pointers too, so they lead back to the JavaScript that called it. */
VERIFIED_ONCE int node_resume(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct node_cursor *cursor = NODE(scratch);

	cursor->resumed = scratch->cursor.state;
	/* What a search finds may be stale, which only the finishing of a copy can tell. */
	bool is_broken = scratch->cursor.ending == WALK_COPIED &&
			 !(node_follow_chain(scratch) && node_follow_chain(scratch));

	cursor->resumed = scratch->cursor.state;
	if (is_broken && !node_find_exit(scratch))
		return false;
	scratch->range.end = scratch->range.start;
	for (__u32 i = 0; i < NODE_RESUME_FILES; i++) {
		__u64 address = node_leave_range(scratch);

		if (!address || find_range(scratch, address) != LOCATE_FOUND)
			return false;
		cursor->frame = scratch->range.first_frame + (address - scratch->range.start);
		if (node_is_builtin(scratch, address) || frame_tag(cursor->frame) == FRAME_JIT) {
			scratch->cursor.state = cursor->resumed;
			return true;
		}
	}
	return false;
}
