/*
 * Reads the memory of the process that is walked. Another task's can be read only with a pointer
 * that no global function may take. There a read fails and notes what it missed; the loop fetches
 * that, and takes the turn again (foreign_walk.h).
 */
#pragma once

#include "bpf/maps.h"

#define SPAN_PROBE_LIMIT 4

/* A number among bytes that were read. Given &bytes[offset], clang would load it byte by byte. */
#define FIELD_AT(type, bytes, offset) (*(const type *)((const char *)(bytes) + (offset)))

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct foreign_span);
} foreign_spans SEC(".maps");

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
	if (!memory || !settings.first_waits)
		return 0;

	__u64 page = address & -(__u64)STACK_PAGE_SIZE;
	const struct foreign_span *span = find_span(memory, page);

	if (span && span->visit == memory->visit && address + size <= span->end)
		return span->copy ? span->copy + (address - page) : 0;
	if (!memory->missing_end) {
		memory->missing_start = page;
		memory->missing_end = ((address + size - 1) | (STACK_PAGE_SIZE - 1)) + 1;
	}
	return 0;
}

static __always_inline bool is_foreign(const struct scratch *scratch)
{
	return settings.first_waits && scratch->foreign.visit;
}

/* Whether this turn will be taken again. Nothing that it has read may be cached or sent. */
static __always_inline bool misses_memory(const struct scratch *scratch)
{
	return settings.first_waits && scratch->foreign.missing_end;
}

/* As read_user() in two halves, for a size that the verifier must see checked in between. */
static __always_inline const void *locate_user(struct scratch *scratch, __u64 address, __u64 size)
{
	return (void *)(is_foreign(scratch) ? find_fetched(&scratch->foreign, address, size) :
					      address);
}

static __always_inline bool read_located(const struct scratch *scratch, void *to, __u64 size,
					 const void *from)
{
	if (is_foreign(scratch))
		return !bpf_probe_read_kernel(to, size, from);
	return !bpf_probe_read_user(to, size, from);
}

/* Leaves zeroes where it fails. */
static __always_inline bool read_user(struct scratch *scratch, void *to, __u64 size, __u64 address)
{
	if (is_foreign(scratch))
		return !bpf_probe_read_kernel(
			to, size, (void *)find_fetched(&scratch->foreign, address, size));
	return !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline bool read_user_word(struct scratch *scratch, __u64 address, __u64 *word)
{
	return read_user(scratch, word, sizeof(*word), address);
}
