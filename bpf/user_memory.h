/*
 * Reads a process's memory for an interpreter's walk. Another task's can be read only with a
 * pointer that no global function may take, so there the walk is run again and again: each time it
 * notes what it missed, and its caller fetches that.
 */
#pragma once

#include "bpf/maps.h"

#define SPAN_PROBE_LIMIT 4

/* The slot for the span that begins in @page: its own, or a free one. NULL if there is neither. */
static __always_inline struct foreign_span *find_span(const struct foreign_memory *memory,
						      __u64 page)
{
	__u32 first = hash_mix(0, page) >> (64 - FOREIGN_SPAN_BITS);

	for (__u32 probe = 0; probe < SPAN_PROBE_LIMIT; probe++) {
		struct foreign_span *span =
			array_at(&foreign_spans, (first + probe) % (1 << FOREIGN_SPAN_BITS));

		if (!span || span->visit != memory->visit || span->start == page)
			return span;
	}
	return NULL;
}

/* Where in the kernel the copy of these bytes is, or 0. */
VERIFIED_ONCE __u64 find_fetched(struct foreign_memory *memory, __u64 address, __u64 size)
{
	if (!memory)
		return 0;

	__u64 page = address & -(__u64)STACK_PAGE_SIZE;
	const struct foreign_span *span = find_span(memory, page);

	if (span && span->visit == memory->visit && address + size <= span->end)
		return span->copy ? span->copy + (address - page) : 0;
	if (span && !memory->missing_end) {
		memory->missing_start = page;
		memory->missing_end = ((address + size - 1) | (STACK_PAGE_SIZE - 1)) + 1;
	}
	return 0;
}

static __always_inline bool is_foreign(const struct runtime_scratch *runtime)
{
	return settings.first_waits && runtime->foreign.visit;
}

/* The two halves of read_user(), for a size that the verifier must see checked in between. */
static __always_inline const void *locate_user(struct runtime_scratch *runtime, __u64 address,
					       __u64 size)
{
	return (void *)(is_foreign(runtime) ? find_fetched(&runtime->foreign, address, size) :
					      address);
}

static __always_inline bool read_located(const struct runtime_scratch *runtime, void *to,
					 __u64 size, const void *from)
{
	if (is_foreign(runtime))
		return !bpf_probe_read_kernel(to, size, from);
	return !bpf_probe_read_user(to, size, from);
}

/* Leaves zeroes where it fails. */
static __always_inline bool read_user(struct runtime_scratch *runtime, void *to, __u64 size,
				      __u64 address)
{
	return read_located(runtime, to, size, locate_user(runtime, address, size));
}

static __always_inline bool read_user_word(struct runtime_scratch *runtime, __u64 address,
					   __u64 *word)
{
	return read_user(runtime, word, sizeof(*word), address);
}

/* From now on @memory stands for another task's, of which nothing is fetched yet. */
static __always_inline void foreign_memory_reset(struct foreign_memory *memory)
{
	*memory = (struct foreign_memory){ .visit = memory->visit + 1 };
}

/* Only for a program that may sleep. Returns false if nothing was missed, or there is no room. */
static __always_inline bool fetch_missing(struct foreign_memory *memory, struct task_struct *task)
{
	struct foreign_span *span = find_span(memory, memory->missing_start);
	__u8 *copies = array_at(&foreign_copies, 0);
	__u64 used = memory->used, size = memory->missing_end - memory->missing_start;

	OPAQUE(size);
	if (!memory->missing_end || !span || !copies || size > LARGEST_SPAN_BYTES ||
	    used > FOREIGN_BYTES - LARGEST_SPAN_BYTES)
		return false;
	*span = (struct foreign_span){ memory->visit, memory->missing_start, memory->missing_end,
				       (__u64)(copies + used) };
	if (bpf_copy_from_user_task(copies + used, size, (void *)memory->missing_start, task, 0))
		span->copy = 0;
	else
		memory->used += size;
	memory->missing_end = 0;
	return true;
}
