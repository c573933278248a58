/*
 * From a function's SharedFunctionInfo to the hash that user space knows it by. The collector moves
 * these objects and reuses their places, so every key has the script's id, which never recurs.
 */
#pragma once

#include "bpf/runtime/node_lines.h"

/* The same in every version. */
#define NODE_DEBUG_INFO_SCRIPT 3
#define NODE_SCRIPT_SOURCE 1
#define NODE_SCRIPT_NAME 2
#define NODE_SCRIPT_LINE_OFFSET 3
#define NODE_SCRIPT_ID 8
#define NODE_SCOPE_FLAGS 1
#define NODE_SCOPE_LOCAL_COUNT 3
#define NODE_SCOPE_FIXED_WORDS 4
/* From this many on, a scope's locals have their names in a hash table. */
#define NODE_SCOPE_HASHED_LOCALS 75
#define NODE_SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define NODE_SCOPE_HAS_NAME (3 << 12)
#define NODE_SCOPE_HAS_INFERRED_NAME (1 << 14)

/* Each thread that runs JavaScript has a heap of its own, which numbers things from the start. */
static __always_inline __u64 node_heap_key(const struct scratch *scratch, __u64 object, __u64 id)
{
	__u64 thread = scratch->thread.thread_pointer + ((__u64)scratch->key.tid << 32);

	return hash_mix(hash_mix(hash_mix(scratch->thread.program_key, thread), object), id);
}

/* Reads the function and its script, and sets their keys. Returns false for a builtin. */
VERIFIED_ONCE int node_load_function(struct scratch *scratch, __u64 shared)
{
	if (!scratch)
		return false;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);

	if (!node_is_object(shared) ||
	    !node_read(scratch, cursor->shared_words, layout->shared_flags + 1, shared))
		return false;

	__u64 script = NODE_AT(cursor->shared_words, layout->shared_script);

	if (!script || script != cursor->script) {
		int type = node_type(scratch, script);

		if (type == layout->debug_info_type) {
			script = node_field(scratch, script, NODE_DEBUG_INFO_SCRIPT);
			type = node_type(scratch, script);
		}
		if (type != layout->script_type)
			return false;
		cursor->script = 0;
		if (!node_read(scratch, cursor->script_words, NODE_SCRIPT_ID + 1, script))
			return false;
		cursor->script = script;
		cursor->script_key =
			node_heap_key(scratch, script, cursor->script_words[NODE_SCRIPT_ID]);
	}
	cursor->function_key = hash_mix(hash_mix(cursor->script_key, shared ^ code_epoch() << 48),
					NODE_AT(cursor->shared_words, layout->shared_flags));
	return true;
}

/* Sets the names and the start of the loaded function. What a ScopeInfo holds, its flags tell. */
VERIFIED_ONCE int node_read_scope(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);
	__u64 scope = NODE_AT(cursor->shared_words, layout->shared_scope);

	if (node_type(scratch, scope) != layout->scope_type ||
	    !node_read(scratch, cursor->words, NODE_SCOPE_FIXED_WORDS + 1, scope))
		return false;

	__u32 flags = node_integer(cursor->words[NODE_SCOPE_FLAGS]);
	__u64 locals = cursor->words[NODE_SCOPE_LOCAL_COUNT] >> 32;
	__u64 index = layout->scope_locals + locals +
		      (locals < NODE_SCOPE_HASHED_LOCALS ? locals : 1) +
		      !!(flags & NODE_SCOPE_HAS_CLASS_VARIABLE);

	cursor->name = cursor->inferred_name = 0;
	if (flags & NODE_SCOPE_HAS_NAME) {
		cursor->name = node_field(scratch, scope, index);
		index += 2;
	}
	if (flags & NODE_SCOPE_HAS_INFERRED_NAME)
		cursor->inferred_name = node_field(scratch, scope, index++);
	if (layout->scope_locals > NODE_SCOPE_FIXED_WORDS)
		index = NODE_SCOPE_FIXED_WORDS;
	cursor->start_position = node_field(scratch, scope, index) >> 32;
	return true;
}

/* The line of an @offset in the loaded function's script, or 0. */
static __always_inline __u32 node_line_at(struct scratch *scratch, __u64 offset)
{
	struct node_cursor *cursor = NODE(scratch);

	/* V8 makes a source one piece before it compiles it. */
	if (cursor->source_script != cursor->script) {
		cursor->source_script = cursor->script;
		if (!node_read_string(scratch, cursor->script_words[NODE_SCRIPT_SOURCE], 0))
			cursor->rope.piece.length = 0;
		cursor->source = cursor->rope.piece;
	}

	__s32 line = node_find_line(scratch, offset);

	if (line)
		line += (__s64)cursor->script_words[NODE_SCRIPT_LINE_OFFSET] >> 32;
	return line > 0 ? line : 0;
}

/* Sends the record that has been begun, and returns its hash. */
static __always_inline __u64 node_announce(struct scratch *scratch)
{
	if (!code_end(scratch) || !code_announce(scratch) || scratch->runtime.code_is_partial)
		NODE(scratch)->is_partial = true;
	return scratch->runtime.record.code.hash;
}

static __always_inline void node_append_place(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);
	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 used = runtime->code_size;
	__u32 column = cursor->start_position;

	if (runtime->record.code.first_line)
		column -= (cursor->count.line_start >> (cursor->source.width - 1) % 2) - 1;
	OPAQUE(used);
	if (used > MAX_CODE_LINES_BYTES)
		return;

	const struct node_place place = { column, cursor->is_partial };

	__builtin_memcpy(node_buffer(scratch) + used, &place, sizeof(place));
	runtime->record.code.lines_size = sizeof(place);
	runtime->code_size += sizeof(place);
}

/* Sets the cursor's @function_hash to that of the loaded function, or to 0. */
static __always_inline void node_describe_function(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);
	struct code_text *code = &scratch->runtime.record.code;

	cursor->function_hash = shared_cache_find(cursor->function_key);
	if (cursor->function_hash || !node_read_scope(scratch))
		return;
	cursor->was_partial |= cursor->is_partial;
	cursor->is_partial = false;
	code_begin(scratch, node_line_at(scratch, cursor->start_position), NODE_FUNCTION);
	code->name_size =
		node_read_string(scratch, cursor->name, MAX_CODE_NAME_BYTES) ?:
			node_read_string(scratch, cursor->inferred_name, MAX_CODE_NAME_BYTES);
	code->file_size = node_read_string(scratch, cursor->script_words[NODE_SCRIPT_NAME],
					   MAX_CODE_FILE_BYTES);
	node_append_place(scratch);
	cursor->function_hash = node_announce(scratch);
	if (!cursor->is_partial)
		shared_cache_store(cursor->function_key, cursor->function_hash);
}
