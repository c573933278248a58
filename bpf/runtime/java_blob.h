/* From an address in the code cache to its blob, and to the scopes of the methods inlined there. */
#pragma once

#include "bpf/runtime/java_cursor.h"

#define JAVA_FREE_SEGMENT 0xff
#define JAVA_SEGMENT_HOPS 256
#define JAVA_SEARCH_STEPS 24

/* One read has the whole way back in most blobs. Returns whether the search is over. */
static __always_inline int java_hop(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 first = java->low < sizeof(java->code) ? 0 : java->low + 1 - sizeof(java->code);

	if (!read_user(scratch, java->code, sizeof(java->code), java->table + first))
		return 1;
	for (__u32 i = 0; i < 2 && java->low - first < sizeof(java->code); i++) {
		__u64 index = java->low - first;

		OPAQUE(index);

		__u8 back = java->code[index % sizeof(java->code)];

		java->high = !back;
		if (!back || back == JAVA_FREE_SEGMENT)
			return 1;
		java->low -= back;
	}
	return 0;
}
DEFINE_LOOP(java_hop)

/* Sets the cursor's @blob to that which holds its @pc. */
VERIFIED_ONCE int java_find_blob(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	const struct java_heap *heap = java_heap_of(java, java->pc);

	if (!heap)
		return false;
	java->blob = heap->start + JAVA_LAYOUT(scratch)->heap_block_size;
	java->table = heap->segment_map;
	java->low = (java->pc - heap->start) >> java->segment_bits;
	java->high = false;
	if (!java_hop(scratch))
		java_hop_loop(scratch, JAVA_SEGMENT_HOPS);
	java->blob += java->low << java->segment_bits;
	return java->high;
}

VERIFIED_ONCE int java_read_header(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct java_cursor *java = JAVA_CURSOR(scratch);

	if (!read_user(scratch, java->header,
		       JAVA_LAYOUT(scratch)->nmethod_size % JAVA_HEADER_BYTES, java->blob))
		return false;

	__s64 frame_words = JAVA_BLOB(__s32, scratch, blob_frame_size);

	java->frame_size = frame_words > 0 ? frame_words * sizeof(__u64) : 0;
	return java->pc - java->blob < JAVA_BLOB(__u32, scratch, blob_size);
}

/* Not by its name, which is in a page that the process may never have touched. */
static __always_inline bool java_is_nmethod(struct scratch *scratch)
{
	return JAVA_BLOB(__u16, scratch, blob_header_size) == JAVA_LAYOUT(scratch)->nmethod_size;
}

#define JAVA_HAS_FORMAT(scratch, format) (JAVA_LAYOUT(scratch)->blob_format == (format))

/* The address of a part of the blob, whose offset from @base is in a field or whose pointer is. */
#define JAVA_PART(scratch, base, field)                                                    \
	(JAVA_HAS_FORMAT(scratch, JAVA_BLOB_POINTERS) ? JAVA_BLOB(__u64, scratch, field) : \
							(base) + JAVA_BLOB(__s32, scratch, field))

static __always_inline __u64 java_code_start(struct scratch *scratch)
{
	return JAVA_PART(scratch, JAVA_CURSOR(scratch)->blob, blob_code);
}

/* Where a call enters once its receiver has been checked. */
static __always_inline __u64 java_verified_entry(struct scratch *scratch)
{
	return JAVA_HAS_FORMAT(scratch, JAVA_BLOB_SPLIT) ?
		       java_code_start(scratch) + JAVA_BLOB(__u16, scratch, nmethod_entry) :
		       JAVA_BLOB(__u64, scratch, nmethod_entry);
}

static __always_inline bool java_in_prologue(struct scratch *scratch)
{
	__s64 complete = JAVA_HAS_FORMAT(scratch, JAVA_BLOB_SPLIT) ?
				 JAVA_BLOB(__s16, scratch, blob_frame_complete) :
				 JAVA_BLOB(__s32, scratch, blob_frame_complete);

	return JAVA_CURSOR(scratch)->pc < java_code_start(scratch) + complete;
}

static __always_inline __u64 java_debug_data(struct scratch *scratch)
{
	return JAVA_HAS_FORMAT(scratch, JAVA_BLOB_SPLIT) ?
		       JAVA_BLOB(__u64, scratch, nmethod_immutable_data) :
		       JAVA_CURSOR(scratch)->blob;
}

static __always_inline __u64 java_metadata(struct scratch *scratch)
{
	if (JAVA_HAS_FORMAT(scratch, JAVA_BLOB_SPLIT))
		return JAVA_BLOB(__u64, scratch, blob_mutable_data) +
		       JAVA_BLOB(__u32, scratch, blob_relocation_size);
	return JAVA_CURSOR(scratch)->blob + JAVA_BLOB(__u32, scratch, nmethod_metadata);
}

/* A deoptimized frame returns to a handler, and keeps the address that it would have returned to.
 */
VERIFIED_ONCE int java_undo_deoptimization(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);

	if (java->pc != JAVA_PART(scratch, java->blob, nmethod_deopt_handler) &&
	    java->pc != JAVA_PART(scratch, java->blob, nmethod_deopt_mh_handler))
		return 0;

	__u64 original = java_word(scratch, unwind_stack_pointer(&scratch->cursor.state) +
						    JAVA_BLOB(__s32, scratch, nmethod_original_pc));

	if (original - java->blob < JAVA_BLOB(__u32, scratch, blob_size))
		java->pc = original;
	return 0;
}

static __always_inline int java_halve(struct scratch *scratch)
{
	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 middle = (java->low + java->high) / 2;

	if (java->low >= java->high)
		return 1;
	if ((__s32)java_peek(scratch, java->table + middle * layout->pc_size + layout->pc_offset,
			     sizeof(__s32)) < (__s64)java->position)
		java->low = middle + 1;
	else
		java->high = middle;
	return 0;
}
DEFINE_LOOP(java_halve)

/*
 * The innermost scope at the cursor's @pc, or 0. Scopes are recorded at the ends of calls and at
 * safepoints, and any other instruction goes with the next of those.
 */
VERIFIED_ONCE int java_find_scope(struct scratch *scratch)
{
	if (!scratch || java_in_prologue(scratch))
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u32 start = JAVA_BLOB(__u32, scratch, nmethod_pcs);
	__u64 count = (JAVA_BLOB(__u32, scratch, nmethod_pcs_end) - start) / (__u32)layout->pc_size;

	java->table = java_debug_data(scratch) + start;
	java->position = java->pc + !scratch->cursor.state.after_call - java_code_start(scratch);
	java->low = 0;
	java->high = count;
	java_halve_loop(scratch, JAVA_SEARCH_STEPS);
	if (java->low >= count)
		return 0;
	return java_peek(scratch, java->table + java->low * layout->pc_size + layout->pc_scope,
			 sizeof(__u32));
}

/* Takes a compressed number from the cursor's @code, at @low. */
VERIFIED_ONCE __u64 java_take_number(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u32 skipped = JAVA_LAYOUT(scratch)->version >= JAVA_NUMBERS_SKIP_ZERO, number = 0;

	for (__u32 i = 0; i < JAVA_NUMBER_BYTES; i++) {
		__u32 byte = java->code[java->low++ % sizeof(java->code)];

		number += (byte - skipped) << i * JAVA_NUMBER_SHIFT;
		if (byte < JAVA_NUMBER_GOES_ON)
			break;
	}
	return number;
}

/* Sets the cursor's method and position from its scope, and moves that to the caller's. */
VERIFIED_ONCE int java_read_scope(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 scope = JAVA_PART(scratch, java_debug_data(scratch), nmethod_scopes) + java->scope;

	java->method = java->low = java->scope = 0;
	if (!read_user(scratch, java->code, 3UL * JAVA_NUMBER_BYTES, scope))
		return 0;
	java->scope = java_take_number(scratch);
	java->high = java_take_number(scratch);
	/* The bytecode's index plus one, where 0 is the method's entry: just as a position is. */
	java->position = java_take_number(scratch);
	if (java->high)
		java->method = java_word(scratch,
					 java_metadata(scratch) + (java->high - 1) * sizeof(__u64));
	return 0;
}
