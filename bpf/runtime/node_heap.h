/* Reads V8's objects. A pointer to one has its lowest bit set, and its first word is its map. */
#pragma once

#include "bpf/runtime/node_layout.h"
#include "bpf/runtime/steps.h"

/* The same in every version. */
#define NODE_MAP_TYPE_BYTE 12
#define NODE_ARRAY_LENGTH 1
#define NODE_ARRAY_ELEMENTS 2
#define NODE_WEAK_BIT 2ULL
/* What strings of all shapes have: a map, and then a hash and a length. */
#define NODE_STRING_WORDS 2
#define NODE_STRING_TYPES 0x80
#define NODE_STRING_SHAPE 7
#define NODE_STRING_ONE_BYTE 8
#define NODE_STRING_UNCACHED 16

enum node_string_shape {
	NODE_SEQUENTIAL,
	NODE_CONS,
	NODE_EXTERNAL,
	NODE_SLICED,
	NODE_THIN = 5,
};

#define NODE_NO_TYPE 0xffff
#define NODE_OBJECT_WORDS 16
#define NODE_ROPE_DEPTH 16
#define NODE_ROPE_STEPS 48
#define NODE_BLOCK_BYTES 4096

/*
 * What one walk may spend on frames that it has not seen before, in bytes of source read. Lines
 * give out first, and then inlined calls.
 */
#define NODE_WORK_FOR_LINES (512 << 10)
#define NODE_WORK_FOR_CODE (1024 << 10)

/* A run of characters. */
struct node_text {
	__u64 address;
	__u32 length;
	__u32 width;
};

struct node_cursor {
	/* These five hold for one walk. */
	__u64 work;
	__u64 instructions_map;
	/* The object in @script_words, and the one whose text is in @source. */
	__u64 script;
	__u64 source_script;
	/* The frame at hand takes another turn, for its next link. */
	__u64 is_linking;

	/* The frame's fixed slots. Those that it has not filled yet are 0. */
	__u64 marker, function, bytecode, bytecode_offset;
	/* Its function has been entered, but has no frame. */
	__u32 is_frameless;
	/* What was found lacks something that a later walk may find. */
	__u16 is_partial, was_partial;
	__u64 frame_key;
	__u64 outer_shared;
	/* A V8 SourcePosition: where the next link is, and in which inlined call. */
	__u64 position;
	__u64 link_count;
	__u64 line_offset;
	/* The frame, as a file has it if it is a builtin. */
	__u64 frame;

	struct {
		__u64 start, size, kind, data, table;
		/* The address in it that was asked for. */
		__u64 offset;
		__u64 search;
	} code;
	struct {
		__u64 next, left, kind, target, is_done;
		__u64 value, shift, offset, count, skip, scale;
	} table;
	struct {
		__u64 block, line, line_start, ones, last_piece;
	} count;
	struct {
		__u64 pending[NODE_ROPE_DEPTH];
		__u64 depth, slice_start, slice_length;
		struct node_text piece;
	} rope;
	struct node_text source;
	struct unwind_state resumed;

	__u64 script_key, function_key, function_hash;
	__u64 name, inferred_name, start_position;
	__u64 shared_words[NODE_OBJECT_WORDS];
	__u64 script_words[NODE_OBJECT_WORDS];
	__u64 deopt_words[NODE_OBJECT_WORDS];
	/* What was read last of some other object. */
	__u64 words[NODE_OBJECT_WORDS];
	__u64 word;
};

#define NODE(scratch) RUNTIME_CURSOR(node, scratch)
#define NODE_LAYOUT(scratch) RUNTIME_LAYOUT(node, scratch)
#define NODE_AT(words, index) ((words)[(index) % NODE_OBJECT_WORDS])

/* Free until code_begin(). */
static __always_inline __u8 *node_buffer(struct scratch *scratch)
{
	return (__u8 *)scratch->runtime.record.texts;
}

static __always_inline bool node_is_object(__u64 word)
{
	return (word & 3) == 1;
}

/* A small integer, or a plain one of 32 bits that later versions have in its place. */
static __always_inline __u32 node_integer(__u64 word)
{
	return (__u32)word ?: word >> 32;
}

/* 0 if it cannot be read. */
VERIFIED_ONCE __u64 node_word(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return 0;
	read_user_word(scratch, address, &NODE(scratch)->word);
	return NODE(scratch)->word;
}

static __always_inline __u64 node_field(struct scratch *scratch, __u64 object, __u64 index)
{
	return node_word(scratch, object - 1 + index * sizeof(__u64));
}

/* No more words than the object has: it may end a page of the heap, which nothing follows. */
static __always_inline bool node_read(struct scratch *scratch, __u64 *words, __u64 count,
				      __u64 object)
{
	__u64 size = count * sizeof(*words);
	const void *from = locate_user(scratch, object - 1, size);

	if (!__builtin_constant_p(size))
		OPAQUE(size);
	return size <= NODE_OBJECT_WORDS * sizeof(*words) &&
	       read_located(scratch, words, size, from);
}

/* An object that the collector has just moved keeps its fields, and points to its copy. */
static __always_inline __u32 node_type_by_map(struct scratch *scratch, __u64 map)
{
	__u64 *word = &NODE(scratch)->word;

	if (!node_is_object(map)) {
		if (!map || !read_user_word(scratch, map, word))
			return NODE_NO_TYPE;
		map = *word;
	}
	return read_user_word(scratch, map - 1 + NODE_MAP_TYPE_BYTE, word) ? (__u16)*word :
									     NODE_NO_TYPE;
}

/* Only the map of maps is its own map. */
static __always_inline bool node_is_map(struct scratch *scratch, __u64 object)
{
	__u64 *word = &NODE(scratch)->word;

	read_user_word(scratch, object - 1, word);

	__u64 map = *word;

	return read_user_word(scratch, map - 1, word) && *word == map;
}

VERIFIED_ONCE int node_type(struct scratch *scratch, __u64 object)
{
	if (!scratch || !node_is_object(object) ||
	    !read_user_word(scratch, object - 1, &NODE(scratch)->word))
		return NODE_NO_TYPE;
	return node_type_by_map(scratch, NODE(scratch)->word);
}

enum node_rope_result {
	NODE_ROPE_BAD,
	NODE_ROPE_GOES_ON,
	NODE_ROPE_PIECE,
};

static __always_inline void node_rope_push(struct node_cursor *cursor, __u64 string)
{
	cursor->rope.pending[cursor->rope.depth++ % NODE_ROPE_DEPTH] = string;
}

/* Takes the next pending string apart, or makes it the rope's piece. */
VERIFIED_ONCE int node_rope_step(struct scratch *scratch)
{
	if (!scratch)
		return NODE_ROPE_BAD;

	struct node_cursor *cursor = NODE(scratch);
	__u64 string = cursor->rope.pending[--cursor->rope.depth % NODE_ROPE_DEPTH];
	__u64 *words = cursor->words;

	if (!node_is_object(string) || cursor->rope.depth + 2 > NODE_ROPE_DEPTH ||
	    !node_read(scratch, words, NODE_STRING_WORDS, string))
		return NODE_ROPE_BAD;

	__u32 type = node_type_by_map(scratch, words[0]);
	__u32 shape = type & NODE_STRING_SHAPE;
	struct node_text *piece = &cursor->rope.piece;

	if (type >= NODE_STRING_TYPES)
		return NODE_ROPE_BAD;
	if (shape != NODE_SEQUENTIAL &&
	    !node_read(scratch, words, NODE_STRING_WORDS + (shape == NODE_THIN ? 1 : 2), string))
		return NODE_ROPE_BAD;
	piece->length = cursor->rope.slice_length ?: words[1] >> 32;
	switch (shape) {
	case NODE_SEQUENTIAL:
		piece->address = string - 1 + NODE_STRING_WORDS * sizeof(__u64);
		break;
	case NODE_EXTERNAL:
		if (type & NODE_STRING_UNCACHED)
			return NODE_ROPE_BAD;
		piece->address = words[3];
		break;
	case NODE_CONS:
		node_rope_push(cursor, words[3]);
		node_rope_push(cursor, words[2]);
		return NODE_ROPE_GOES_ON;
	case NODE_SLICED:
		cursor->rope.slice_start = words[3] >> 32;
		cursor->rope.slice_length = piece->length;
		node_rope_push(cursor, words[2]);
		return NODE_ROPE_GOES_ON;
	case NODE_THIN:
		node_rope_push(cursor, words[2]);
		return NODE_ROPE_GOES_ON;
	default:
		return NODE_ROPE_BAD;
	}
	piece->width = type & NODE_STRING_ONE_BYTE ? 1 : 2;
	piece->address += cursor->rope.slice_start * piece->width;
	cursor->rope.slice_start = cursor->rope.slice_length = 0;
	return NODE_ROPE_PIECE;
}

/* Adds the rope's piece to the code's texts, unless they would then pass @end. */
VERIFIED_ONCE int node_append_piece(struct scratch *scratch, __u64 end)
{
	if (!scratch)
		return false;

	const struct node_text *piece = &NODE(scratch)->rope.piece;
	__u64 size = (__u64)piece->length * piece->width, used = scratch->runtime.code_size;

	if (!size)
		return true;
	OPAQUE(used);
	if (used > MAX_CODE_LINES_BYTES || used + sizeof(__u16) + size > end)
		return false;
	node_buffer(scratch)[used] = size;
	node_buffer(scratch)[used + 1] = (size | (piece->width - 1) * NODE_PIECE_IS_WIDE) >> 8;
	scratch->runtime.code_size += sizeof(__u16);
	return code_append(scratch, piece->address, size, MAX_CODE_FILE_BYTES) != 0;
}

/*
 * Appends a string of at most @limit bytes to the code's texts, and returns the size that it took.
 * With a @limit of 0 it only finds the first piece, and returns whether there is one.
 */
VERIFIED_ONCE int node_read_string(struct scratch *scratch, __u64 string, __u64 limit)
{
	if (!scratch)
		return 0;

	struct node_cursor *cursor = NODE(scratch);
	__u64 start = scratch->runtime.code_size;

	cursor->rope.depth = cursor->rope.slice_start = cursor->rope.slice_length = 0;
	node_rope_push(cursor, string);
	for (__u32 i = 0; i < NODE_ROPE_STEPS; i++) {
		enum node_rope_result result = node_rope_step(scratch);

		if (result == NODE_ROPE_GOES_ON)
			continue;
		if (!limit)
			return result == NODE_ROPE_PIECE;
		if (result == NODE_ROPE_BAD || !node_append_piece(scratch, start + limit))
			break;
		if (!cursor->rope.depth)
			return scratch->runtime.code_size - start;
	}
	scratch->runtime.code_size = start;
	return 0;
}
