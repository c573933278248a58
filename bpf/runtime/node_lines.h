/*
 * From an offset in a script to its line. V8 lists a script's line ends only once it is asked for
 * one, so they are counted here, while the process still has the source. The count at the start of
 * each block is cached, and so a large script is read once, over several samples.
 */
#pragma once

#include "bpf/runtime/node_heap.h"

#define NODE_LARGEST_SOURCE (32 << 20)
#define NODE_PIECE_BYTES 64
/* Of a look into the cache, in bytes that could be counted instead. */
#define NODE_LOOKUP_WORK 16

static __always_inline __u64 node_block_key(const struct node_cursor *cursor)
{
	return hash_mix(cursor->script_key, cursor->count.block);
}

static long node_recall_block(__u32 index, struct loop *loop)
{
	struct node_cursor *cursor = NODE(loop->scratch);
	__u64 known = cursor->count.block ? shared_cache_find(node_block_key(cursor)) : 1;

	cursor->work += NODE_LOOKUP_WORK;
	cursor->count.line = (__u32)known;
	cursor->count.line_start = known >> 32;
	if (known)
		return 1;
	cursor->count.block--;
	return 0;
}

/* Tests all of a word's characters at once. @ones has the lowest bit of each. */
static long node_count_piece(__u32 index, struct loop *loop)
{
	struct node_cursor *cursor = NODE(loop->scratch);
	__u64 offset = (__u64)index * NODE_PIECE_BYTES;

	OPAQUE(offset);
	if (offset > NODE_BLOCK_BYTES)
		return 1;

	const __u64 *words = (const __u64 *)(node_buffer(loop->scratch) + offset);
	__u64 ones = cursor->count.ones, top = cursor->source.width * 8 - 1;
	__u64 low_bits = ~(ones << top), sums = 0;

	for (__u32 i = 0; i < NODE_PIECE_BYTES / sizeof(__u64); i++) {
		__u64 word = words[i] ^ ones * '\n';

		sums += ~(((word & low_bits) + low_bits) | word | low_bits) >> top;
	}
	if (sums) {
		cursor->count.line += sums * ones >> (63 - top);
		cursor->count.last_piece = offset;
	}
	return 0;
}

static __always_inline void node_note_line_start(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);
	const __u8 *piece = node_buffer(scratch) + cursor->count.last_piece % NODE_BLOCK_BYTES;

	/* Or the compiler would count down past the scratch's start, and add the offset last. */
	OPAQUE(piece);
	for (__u32 i = NODE_PIECE_BYTES; i--;) {
		if (piece[i] == '\n' &&
		    (cursor->source.width == 1 || (i % 2 == 0 && !piece[i + 1]))) {
			cursor->count.line_start = cursor->count.block * NODE_BLOCK_BYTES +
						   cursor->count.last_piece + i +
						   cursor->source.width;
			return;
		}
	}
}

/* Counts the line ends in the first @size bytes of the next block. */
VERIFIED_ONCE int node_count_block(struct scratch *scratch, __u64 size)
{
	if (!scratch)
		return false;

	struct node_cursor *cursor = NODE(scratch);
	struct loop loop = { scratch };
	const void *from = locate_user(
		scratch, cursor->source.address + cursor->count.block * NODE_BLOCK_BYTES, size);

	OPAQUE(size);
	if (size > NODE_BLOCK_BYTES || !read_located(scratch, node_buffer(scratch), size, from))
		return false;
	for (__u32 i = 0; i < NODE_PIECE_BYTES / sizeof(__u64); i++)
		((volatile __u64 *)(node_buffer(scratch) + size))[i] = 0;
	cursor->work += size;
	cursor->count.last_piece = NODE_BLOCK_BYTES;
	bpf_loop((size + NODE_PIECE_BYTES - 1) / NODE_PIECE_BYTES, node_count_piece, &loop, 0);
	if (cursor->count.last_piece < NODE_BLOCK_BYTES)
		node_note_line_start(scratch);
	if (size == NODE_BLOCK_BYTES && !misses_memory(scratch)) {
		cursor->count.block++;
		shared_cache_store(node_block_key(cursor),
				   cursor->count.line_start << 32 | cursor->count.line);
	}
	return true;
}

/* The line of the character at @offset in the cursor's source, or 0. Sets its line's start too. */
VERIFIED_ONCE int node_find_line(struct scratch *scratch, __u64 offset)
{
	if (!scratch)
		return 0;

	struct node_cursor *cursor = NODE(scratch);
	struct loop loop = { scratch };
	__u64 end = offset * cursor->source.width;

	if (!cursor->source.length || offset > cursor->source.length || end > NODE_LARGEST_SOURCE)
		return 0;
	cursor->count.ones = cursor->source.width == 1 ? ~0ULL / 0xff : ~0ULL / 0xffff;
	cursor->count.block = end / NODE_BLOCK_BYTES;
	if (cursor->work < NODE_WORK_FOR_LINES)
		bpf_loop(NODE_LARGEST_SOURCE / NODE_BLOCK_BYTES + 1, node_recall_block, &loop, 0);
	for (__u32 i = 0; i < NODE_WORK_FOR_LINES / NODE_BLOCK_BYTES; i++) {
		__u64 left = end - cursor->count.block * NODE_BLOCK_BYTES;

		if (cursor->work >= NODE_WORK_FOR_LINES)
			break;
		if (left < NODE_BLOCK_BYTES)
			return !left || node_count_block(scratch, left) ? cursor->count.line : 0;
		if (!node_count_block(scratch, NODE_BLOCK_BYTES))
			return 0;
	}
	cursor->is_partial = true;
	return 0;
}
