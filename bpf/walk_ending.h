/* How the walk of a user stack ended. */
#pragma once

enum walk_ending {
	WALK_GOES_ON,
	WALK_WHOLE,
	/* Not over: user space finishes it from a copy of the stack. */
	WALK_COPIED,

	/* There is no user stack to walk. */
	WALK_KERNEL_THREAD,
	WALK_IN_EXEC,
	WALK_IN_EXIT,
	WALK_OUTSIDE,

	/* The stack is truncated. */
	WALK_TOO_DEEP,
	WALK_NO_FRAME_POINTER,
	WALK_BAD_FRAME,
	WALK_UNREADABLE,
	WALK_32_BIT,
	WALK_COPY_REFUSED,
	WALK_COPY_TOO_SHORT,
	WALK_TOO_MANY_FILES,
	WALK_UNCHECKED,
	WALK_UNSAFE_IN_NMI,
	WALK_KERNEL_TOO_DEEP,
	WALK_WOKE_EARLY,
	WALK_FILE_STALLED,
	WALK_TABLE_TIMEOUT,
	WALK_ENDINGS,

	/* No ending: a runtime leaves the frame to its file's table, or to the frame pointer. */
	WALK_DECLINED = WALK_ENDINGS,
};
