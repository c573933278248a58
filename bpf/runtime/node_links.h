/* Names one machine frame: its function and the calls inlined in it, each with its line. */
#pragma once

#include "bpf/runtime/node_code.h"
#include "bpf/runtime/node_function.h"

/* A SourcePosition has a flag, then an offset in the script and an inlined call, each plus one. */
#define NODE_POSITION_IS_EXTERNAL 1
#define NODE_POSITION_OFFSET(position) ((position) >> 1 & 0x3fffffff)
#define NODE_POSITION_CALL(position) ((position) >> 31 & 0xffff)
#define NODE_DEOPT_WORDS 11

static __always_inline __u64 node_deopt_element(struct scratch *scratch, __u32 index)
{
	return NODE_AT(NODE(scratch)->deopt_words, NODE_ARRAY_ELEMENTS + index);
}

/* Reads what optimized code knows of itself. Its id never recurs. */
static __always_inline bool node_load_deopt(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);

	return node_read(scratch, cursor->deopt_words, NODE_DEOPT_WORDS, cursor->code.data) &&
	       node_integer(cursor->deopt_words[NODE_ARRAY_LENGTH]);
}

static __always_inline __u64 node_optimized_function(struct scratch *scratch)
{
	const struct node_layout *layout = NODE_LAYOUT(scratch);
	__u64 shared = node_deopt_element(scratch, layout->deopt_id + 1);

	return layout->deopt_wraps_shared ? node_field(scratch, shared, 1) : shared;
}

/* Returns the function that the cursor's position is in, and moves that to the function's call. */
VERIFIED_ONCE __u64 node_leave_call(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);
	__u64 call = NODE_POSITION_CALL(cursor->position);

	cursor->is_linking = call != 0;
	if (!call)
		return cursor->outer_shared;

	/* Each call is a position, and the index of a literal. */
	__u64 calls = node_deopt_element(scratch, layout->deopt_id + 2);
	__u64 entry = NODE_ARRAY_ELEMENTS + 2 * (call - 1);
	__s32 literal = node_field(scratch, calls, entry + 1);

	cursor->position = node_field(scratch, calls, entry);
	/* A call is numbered after the one that it is in. */
	if (NODE_POSITION_CALL(cursor->position) >= call ||
	    cursor->link_count + 2 >= MAX_CHAIN_LINKS)
		cursor->position = 0;
	if (literal < 0)
		return cursor->outer_shared;
	return node_field(scratch, node_deopt_element(scratch, layout->deopt_literals),
			  NODE_ARRAY_ELEMENTS + (__u64)literal) &
	       ~NODE_WEAK_BIT;
}

static __always_inline void node_begin_links(struct node_cursor *cursor)
{
	cursor->link_count = 0;
	cursor->position = 0;
	cursor->is_partial = cursor->was_partial = false;
}

/* Adds the next function outwards. The cursor's @is_linking tells whether there are more. */
static __always_inline void node_add_link(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);

	cursor->line_offset = cursor->position & NODE_POSITION_IS_EXTERNAL ?
				      0 :
				      NODE_POSITION_OFFSET(cursor->position);
	if (!node_load_function(scratch, node_leave_call(scratch)))
		return;
	node_describe_function(scratch);
	if (!cursor->function_hash) {
		cursor->is_partial = true;
		return;
	}

	__u32 line = cursor->line_offset ? node_line_at(scratch, cursor->line_offset - 1) : 0;

	code_set_link(scratch, cursor->link_count++, cursor->function_hash, line);
}

/* The frame for all links, or 0. */
static __always_inline __u64 node_end_links(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);
	__u64 frame = cursor->link_count ? code_chain_frame(scratch, cursor->link_count) : 0;

	if (frame && !cursor->is_partial && !cursor->was_partial && !misses_memory(scratch))
		shared_cache_store(cursor->frame_key, frame);
	return frame;
}
