/*
 * Reads an interpreter's frames. Most lie in an array, with callers below their callees, so one
 * read serves many. It goes into the stack's window, which the native walk is done with.
 */
#pragma once

#include "bpf/user_memory.h"

/* A frame that lies this close below the last is taken to have more callers below it. */
#define NEAR_FRAME_BYTES 256

/* The @size bytes at @frame, which last until the next call; or NULL. */
static __always_inline const void *read_frame(struct scratch *scratch, __u64 frame, __u64 size)
{
	struct stack_window *window = &scratch->window;
	__u64 offset = frame - window->start, end = frame + size;

	if (offset >= window->size || offset + size > window->size) {
		if (window->value - frame <= NEAR_FRAME_BYTES)
			size = end - (frame & -(__u64)STACK_PAGE_SIZE);
		if (size > STACK_WINDOW_BYTES)
			size = STACK_WINDOW_BYTES;
		window->start = end - size;
		window->size = 0;

		const void *from = locate_user(scratch, window->start, size);

		OPAQUE(size);
		if (size > STACK_WINDOW_BYTES || !read_located(scratch, window->bytes, size, from))
			return NULL;
		window->size = size;
		offset = frame - window->start;
	}
	window->value = frame;
	return &window->bytes[offset % STACK_WINDOW_BYTES];
}
