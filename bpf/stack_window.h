/* Reads the stack. One read of user memory costs as much as many frames, so it takes a window. */
#pragma once

#include "bpf/user_memory.h"

/* Registers are saved below the return address, which is read first. */
#define WINDOW_LEAD_BYTES 64

static __always_inline bool fill_window(struct scratch *scratch, __u64 address)
{
	struct stack_window *window = &scratch->window;
	/* Only the page of @address is known to be there. */
	__u64 in_page = address % STACK_PAGE_SIZE;
	__u64 start = address - (in_page < WINDOW_LEAD_BYTES ? in_page : WINDOW_LEAD_BYTES);
	__u64 size = ((address + sizeof(__u64) - 1) | (STACK_PAGE_SIZE - 1)) + 1 - start;
	const void *from = locate_user(scratch, start, size);

	OPAQUE(size);
	if (size > STACK_WINDOW_BYTES)
		size = STACK_WINDOW_BYTES;
	window->start = start;
	window->size = read_located(scratch, window->bytes, size, from) ? size : 0;
	return window->size != 0;
}

/* An unwind_reader, whose @memory is the scratch, of what the window has already. */
static __always_inline bool read_held(void *memory, __u64 address, __u64 *value)
{
	const struct stack_window *window = &((struct scratch *)memory)->window;
	__u64 offset = address - window->start;

	OPAQUE(offset);
	if (offset >= STACK_WINDOW_BYTES || offset + sizeof(__u64) > window->size)
		return false;
	*value = FIELD_AT(__u64, window->bytes, offset);
	return true;
}

VERIFIED_ONCE int read_window(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return false;

	__u64 *value = &scratch->window.value;

	return read_held(scratch, address, value) ||
	       (fill_window(scratch, address) && read_held(scratch, address, value));
}

/* An unwind_reader, whose @memory is the scratch. */
static __always_inline bool read_stack(void *memory, __u64 address, __u64 *value)
{
	struct scratch *scratch = memory;

	if (!read_window(scratch, address))
		return false;
	*value = scratch->window.value;
	return true;
}

/* As read_stack(), for the reads that each frame makes. It spares a call, and takes more code. */
static __always_inline bool read_stack_inline(void *memory, __u64 address, __u64 *value)
{
	return read_held(memory, address, value) || read_stack(memory, address, value);
}
