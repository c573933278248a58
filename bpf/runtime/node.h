/*
 * Steps through V8's frames, all of which keep the frame pointer. Their code is compiled at run
 * time, or is one of the builtins in Node's file, as the interpreter is. A frame has either a type,
 * or a context and a function. Only the innermost may be half built, or run in its caller's.
 */
#pragma once

#include "bpf/runtime/node_links.h"
#include "bpf/runtime/node_native.h"

/* From the frame pointer. The first has a frame's type, or else a JavaScript frame's context. */
#define NODE_SLOT_MARKER (-8)
#define NODE_SLOT_FUNCTION (-16)
#define NODE_SLOT_BYTECODE (-32)
#define NODE_SLOT_BYTECODE_OFFSET (-40)

/* A frame that has pushed less than this has not called anything. */
#define NODE_SMALLEST_CALLER_BYTES 24

/* Before regular expressions had a frame type, this kind of code told them. */
#define NODE_REGEXP_KIND 3
/* How far a builtin without a frame may have pushed its return address up. */
#define NODE_RETURN_SEARCH_WORDS 4
#define NODE_BASELINE_PROLOGUE_BYTES 64

/* What runs in a frame. */
enum node_tier {
	NODE_NOT_JAVASCRIPT,
	/* A function, at a place that is not known. */
	NODE_SOMEWHERE,
	NODE_INTERPRETED,
	NODE_BASELINE,
	NODE_OPTIMIZED,
	NODE_IN_REGEXP,
	/* The outermost of a run of WebAssembly's frames. */
	NODE_WASM_ENTRY,
};

static __always_inline bool node_is_innermost(const struct scratch *scratch)
{
	return !scratch->cursor.state.after_call;
}

static __always_inline __u64 node_slot(struct scratch *scratch, __s64 offset)
{
	const struct unwind_state *state = &scratch->cursor.state;
	__u64 address = unwind_chain_start(state) + offset, word;

	return address >= unwind_stack_pointer(state) &&
			       read_stack_inline(scratch, address, &word) ?
		       word :
		       0;
}

VERIFIED_ONCE int node_read_slots(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct node_cursor *cursor = NODE(scratch);

	cursor->bytecode_offset = node_slot(scratch, NODE_SLOT_BYTECODE_OFFSET);
	cursor->bytecode = node_slot(scratch, NODE_SLOT_BYTECODE);
	cursor->function = node_slot(scratch, NODE_SLOT_FUNCTION);
	cursor->marker = node_slot(scratch, NODE_SLOT_MARKER);
	if (!node_is_object(cursor->marker) || !node_is_object(cursor->function))
		cursor->function = 0;
	return cursor->function != 0;
}

static __always_inline bool node_has_type(__u64 marker, __u8 type)
{
	return type && marker == (__u64)type << 1;
}

static __always_inline bool node_is_wasm(const struct scratch *scratch, __u64 marker)
{
	return node_has_type(marker, NODE_LAYOUT(scratch)->wasm_frame) ||
	       node_has_type(marker, NODE_LAYOUT(scratch)->wasm_segment_frame);
}

static __always_inline __u64 node_frame_function(struct scratch *scratch)
{
	__u64 function = NODE(scratch)->function;

	return function ? node_field(scratch, function, NODE_LAYOUT(scratch)->function_shared) : 0;
}

/* Of the code that was just found. */
static __always_inline enum node_tier node_code_tier(struct scratch *scratch)
{
	__u64 kind = NODE(scratch)->code.kind, baseline = NODE_LAYOUT(scratch)->baseline_kind;

	if (kind == baseline)
		return NODE_BASELINE;
	return kind > baseline && node_load_deopt(scratch) ? NODE_OPTIMIZED : NODE_NOT_JAVASCRIPT;
}

/* Whether the frame pointer leads to a frame of the code that was just found. */
static __always_inline bool node_owns_frame(struct scratch *scratch, enum node_tier tier)
{
	if (tier == NODE_BASELINE)
		return NODE(scratch)->code.data == NODE(scratch)->bytecode;
	return tier == NODE_OPTIMIZED &&
	       node_optimized_function(scratch) == node_frame_function(scratch);
}

static __always_inline enum node_tier node_classify_compiled(struct scratch *scratch)
{
	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);

	if (node_is_wasm(scratch, cursor->marker))
		return node_is_wasm(scratch,
				    node_word(scratch, node_slot(scratch, 0) + NODE_SLOT_MARKER)) ?
			       NODE_NOT_JAVASCRIPT :
			       NODE_WASM_ENTRY;
	if (node_has_type(cursor->marker, layout->regexp_frame))
		return NODE_IN_REGEXP;
	if (!node_is_object(cursor->marker) && !node_is_innermost(scratch))
		return NODE_NOT_JAVASCRIPT;
	if (!node_find_code(scratch, unwind_address(&scratch->cursor.state)))
		return NODE_SOMEWHERE;

	enum node_tier tier = node_code_tier(scratch);

	if (!tier)
		return !layout->regexp_frame && cursor->code.kind == NODE_REGEXP_KIND ?
			       NODE_IN_REGEXP :
			       NODE_SOMEWHERE;
	if (node_is_innermost(scratch) &&
	    (tier == NODE_OPTIMIZED || cursor->code.offset < NODE_BASELINE_PROLOGUE_BYTES))
		cursor->is_frameless =
			!node_owns_frame(scratch, tier) ||
			node_is_frame_edge(node_word(scratch, scratch->cursor.state.ip));
	return tier;
}

/* The candidate with that @index, if it may be the innermost return address. */
VERIFIED_ONCE __u64 node_return_address(struct scratch *scratch, __u64 index)
{
	if (!scratch)
		return 0;

	__u64 address = node_return_candidate(scratch, index);

	return address > NODE_HEAP_PAGE_BYTES && address < 1ULL << NODE_ADDRESS_BITS &&
			       node_ends_in_call(node_word(scratch, address - sizeof(__u64))) ?
		       address :
		       0;
}

/* A builtin that has no frame was called by compiled code, whose return address is near at hand. */
static __always_inline enum node_tier node_find_caller(struct scratch *scratch)
{
	for (__u32 i = 0; i < NODE_RETURN_SEARCH_WORDS; i++) {
		__u64 address = node_return_address(scratch, i);

		if (!address || !node_find_code(scratch, address - 1))
			continue;

		enum node_tier tier = node_code_tier(scratch);

		if (node_owns_frame(scratch, tier))
			return tier;
	}
	return NODE_SOMEWHERE;
}

/* Whether the innermost frame is the interpreter's own, whose registers then have its place. */
VERIFIED_ONCE int node_take_registers(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct node_cursor *cursor = NODE(scratch);
	__u64 bytecode, offset;

	if (!unwind_register(&scratch->cursor.state, NODE_BYTECODE_REGISTER, &bytecode) ||
	    !unwind_register(&scratch->cursor.state, NODE_BYTECODE_OFFSET_REGISTER, &offset) ||
	    bytecode != cursor->bytecode)
		return false;
	if (offset + 1 - NODE_LAYOUT(scratch)->bytecode_header_bytes <
	    node_integer(node_field(scratch, bytecode, NODE_ARRAY_LENGTH)))
		cursor->bytecode_offset = offset << 32;
	return true;
}

static __always_inline bool node_is_interpreted(const struct node_cursor *cursor)
{
	return node_is_object(cursor->bytecode) && cursor->bytecode_offset &&
	       !(__u32)cursor->bytecode_offset;
}

/* Also loads the function, unless it is optimized, and adds a builtin that runs in its frame. */
static __always_inline enum node_tier node_classify(struct scratch *scratch, bool is_builtin)
{
	struct node_cursor *cursor = NODE(scratch);
	enum node_tier tier = is_builtin ? NODE_SOMEWHERE : node_classify_compiled(scratch);

	if (tier != NODE_SOMEWHERE && tier != NODE_BASELINE)
		return tier;
	cursor->outer_shared = node_frame_function(scratch);
	if (cursor->is_frameless || !node_load_function(scratch, cursor->outer_shared))
		return NODE_NOT_JAVASCRIPT;
	if (tier == NODE_BASELINE)
		return tier;
	if (node_is_interpreted(cursor)) {
		if (is_builtin && node_is_innermost(scratch) && !node_take_registers(scratch))
			walk_push(scratch, cursor->frame);
		return NODE_INTERPRETED;
	}
	if (!is_builtin)
		return tier;
	walk_push(scratch, cursor->frame);
	return node_is_innermost(scratch) ? node_find_caller(scratch) : tier;
}

static __always_inline __u64 node_frame_key(struct scratch *scratch, enum node_tier tier)
{
	struct node_cursor *cursor = NODE(scratch);

	if (tier == NODE_OPTIMIZED)
		return hash_mix(
			node_heap_key(scratch, cursor->code.start + cursor->code.offset,
				      node_deopt_element(scratch, NODE_LAYOUT(scratch)->deopt_id)),
			code_epoch());
	if (tier == NODE_BASELINE)
		return hash_mix(cursor->function_key, cursor->code.start + cursor->code.offset);
	if (tier == NODE_INTERPRETED)
		return hash_mix(hash_mix(cursor->function_key, cursor->bytecode),
				cursor->bytecode_offset);
	return hash_mix(cursor->function_key, 0);
}

static __always_inline void node_find_place(struct scratch *scratch, enum node_tier tier)
{
	struct node_cursor *cursor = NODE(scratch);

	node_begin_links(cursor);
	if (tier == NODE_BASELINE) {
		node_find_baseline_position(scratch);
	} else if (tier == NODE_INTERPRETED) {
		node_find_bytecode_position(scratch,
					    (cursor->bytecode_offset >> 32) + 1 -
						    NODE_LAYOUT(scratch)->bytecode_header_bytes);
	} else if (tier == NODE_OPTIMIZED) {
		cursor->outer_shared = node_optimized_function(scratch);

		__u64 next = (cursor->code.start + cursor->code.offset + 1) &
			     -(__u64)NODE_INSTRUCTION_ALIGNMENT;

		if (!node_is_deoptimization_exit(node_word(scratch, next)))
			node_find_position(scratch, cursor->code.table, cursor->code.offset);
	}
}

/* A regular expression is named by its pattern, and WebAssembly only by what it is. */
static __always_inline __u64 node_describe_other(struct scratch *scratch, enum node_tier tier)
{
	code_begin(scratch, 0, tier == NODE_IN_REGEXP ? NODE_REGEXP : NODE_WASM);
	if (tier == NODE_IN_REGEXP)
		scratch->runtime.record.code.name_size =
			node_read_string(scratch,
					 node_field(scratch, node_slot(scratch, NODE_SLOT_REGEXP),
						    NODE_LAYOUT(scratch)->regexp_source),
					 MAX_CODE_NAME_BYTES);
	return code_frame(scratch, node_announce(scratch), 0);
}

/* Adds @frame, unless that is 0, and moves to the caller. */
VERIFIED_ONCE int node_leave_frame(struct scratch *scratch, __u64 frame)
{
	if (!scratch)
		return WALK_BAD_FRAME;

	struct unwind_state *state = &scratch->cursor.state;
	__u64 sp = unwind_stack_pointer(state);

	if (frame && !walk_push(scratch, frame))
		return WALK_TOO_DEEP;
	if (NODE(scratch)->is_frameless &&
	    unwind_chain_start(state) - sp >= NODE_SMALLEST_CALLER_BYTES &&
	    node_leave_frameless(scratch))
		return WALK_GOES_ON;
	return unwind_frame_pointer(state, read_stack_inline, scratch);
}

static __always_inline void node_stay_in_interpreter(struct unwind_state *state)
{
	state->known |=
		UNWIND_BIT(NODE_BYTECODE_REGISTER) | UNWIND_BIT(NODE_BYTECODE_OFFSET_REGISTER);
	state->after_call = false;
}

/*
 * A bytecode's handler may make a frame of its own long before it saves its place. It is passed
 * over, so that the next turn is the interpreter's, with the same registers.
 */
static __always_inline enum walk_ending node_leave_builtin(struct scratch *scratch)
{
	struct unwind_state *state = &scratch->cursor.state;
	__u64 bytecode = state->registers[NODE_BYTECODE_REGISTER];

	if (!node_is_innermost(scratch) || NODE(scratch)->function || !node_is_object(bytecode) ||
	    node_word(scratch, node_slot(scratch, 0) + NODE_SLOT_BYTECODE) != bytecode)
		return node_leave_frame(scratch, NODE(scratch)->frame);

	enum walk_ending ending = node_leave_frame(scratch, 0);

	node_stay_in_interpreter(state);
	return ending;
}

static __always_inline void node_begin_walk(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);

	if (scratch->cursor.runtimes_begun & 1U << RUNTIME_node)
		return;
	scratch->cursor.runtimes_begun |= 1U << RUNTIME_node;
	cursor->work = cursor->instructions_map = cursor->is_linking = 0;
	cursor->script = cursor->source_script = 0;
}

/* A frame that was seen before takes one turn, and any other one for each of its links. */
VERIFIED_ONCE int node_step(struct scratch *scratch)
{
	if (!scratch)
		return WALK_DECLINED;

	struct node_cursor *cursor = NODE(scratch);

	node_begin_walk(scratch);
	if (!cursor->is_linking) {
		cursor->frame = scratch->cursor.frame;
		cursor->is_frameless = false;

		bool is_builtin = node_is_builtin(scratch, unwind_address(&scratch->cursor.state));

		if (!is_builtin && frame_tag(cursor->frame) != FRAME_JIT)
			return WALK_DECLINED;
		node_read_slots(scratch);

		enum node_tier tier = node_classify(scratch, is_builtin);

		/* Baseline code cannot tell its function before it has a frame. */
		if (!tier && cursor->is_frameless)
			return node_leave_frame(scratch, 0);
		if (!tier)
			return is_builtin ? node_leave_builtin(scratch) : WALK_DECLINED;
		if (tier == NODE_WASM_ENTRY)
			walk_push(scratch, cursor->frame);
		if (tier >= NODE_IN_REGEXP)
			return node_leave_frame(scratch, node_describe_other(scratch, tier));
		cursor->frame_key = node_frame_key(scratch, tier);

		__u64 known =
			frame_cache_find(scratch, node_cache_place(scratch), cursor->frame_key);

		if (known)
			return node_leave_frame(scratch, known);
		node_find_place(scratch, tier);
	}
	node_add_link(scratch);
	if (cursor->is_linking)
		return WALK_GOES_ON;
	return node_leave_frame(scratch, node_end_links(scratch) ?: cursor->frame);
}

static const struct runtime_steps node_steps = { .step = node_step,
						 .claims = node_is_builtin_in_file,
						 .resume = node_resume };
