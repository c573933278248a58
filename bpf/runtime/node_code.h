/* From an address in machine code, or an offset in bytecode, to a place in the source. */
#pragma once

#include "bpf/frame_cache.h"
#include "bpf/runtime/node_heap.h"
#include ARCH_HEADER(node_frame.h)

/* Code starts in the same page of V8's heap as all its instructions, unless it is huge. */
#define NODE_HEAP_PAGE_BYTES (256 << 10)
#define NODE_SEARCH_STEPS (NODE_HEAP_PAGE_BYTES / NODE_BLOCK_BYTES + 8)
#define NODE_CODE_KIND_MASK 0xf
#define NODE_CODE_WORDS 8
#define NODE_NO_CODE 1
#define NODE_LEAST_FRAME_BYTES 32
#define NODE_TABLE_BLOCKS 16
#define NODE_TABLE_BYTE_WORK 8
/* The first opcodes are prefixes: 2 bytes an operand, then 4, and both again for a debugger. */
#define NODE_PREFIXES 4

/* In the frame cache, that of the frame's name. That of its code follows. */
static __always_inline __u32 node_cache_place(const struct scratch *scratch)
{
	return unwind_stack_pointer(&scratch->cursor.state) / NODE_LEAST_FRAME_BYTES * 2;
}

/* The highest word of its block that is no higher than the search, and could be a map; or 0. */
VERIFIED_ONCE __u64 node_search_block(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct node_cursor *cursor = NODE(scratch);
	__u64 block = cursor->code.search & -(__u64)NODE_BLOCK_BYTES;

	cursor->work += NODE_BLOCK_BYTES / 4;
	if (!read_user(scratch, node_buffer(scratch), NODE_BLOCK_BYTES, block)) {
		cursor->code.search = 0;
		return 0;
	}
	for (__u32 i = 0; i < NODE_BLOCK_BYTES / NODE_CODE_ALIGNMENT; i++) {
		__u64 address = cursor->code.search;
		__u64 word = *(__u64 *)(node_buffer(scratch) + (address & (NODE_BLOCK_BYTES - 8)));

		cursor->code.search -= NODE_CODE_ALIGNMENT;
		if ((word & (~0ULL << NODE_ADDRESS_BITS | 7)) == 1 && word > NODE_HEAP_PAGE_BYTES)
			return address;
		if (cursor->code.search < block)
			break;
	}
	return 0;
}

/* Fills the cursor's @code, if the object at @header holds machine code. */
VERIFIED_ONCE int node_read_code(struct scratch *scratch, __u64 header)
{
	if (!scratch)
		return false;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);
	__u64 *words = cursor->words;

	if (!read_user(scratch, words, NODE_CODE_WORDS * sizeof(*words), header) || !words[0])
		return false;
	/* Instructions hold pointers too, and any object may have a map's type in that place. */
	if (words[0] != cursor->instructions_map &&
	    (node_type_by_map(scratch, words[0]) != layout->instructions_type ||
	     (node_is_object(words[0]) && !node_is_map(scratch, words[0]))))
		return false;
	cursor->instructions_map = words[0];
	cursor->code.start = header + layout->instructions_header_bytes;
	if (layout->code_start && (!node_read(scratch, words, NODE_CODE_WORDS, words[1]) ||
				   NODE_AT(words, layout->code_start) != cursor->code.start))
		return false;

	const __u32 *halves = (const __u32 *)words;

	cursor->code.kind = halves[layout->code_flags_byte / 4 % 16] & NODE_CODE_KIND_MASK;
	cursor->code.size = halves[layout->code_size_byte / 4 % 16];
	cursor->code.data = NODE_AT(words, layout->code_data);
	cursor->code.table = NODE_AT(words, layout->code_data + 1);
	return true;
}

static __always_inline bool node_code_holds(struct node_cursor *cursor, __u64 address)
{
	cursor->code.offset = address - cursor->code.start;
	return cursor->code.offset < cursor->code.size;
}

/*
 * Fills the cursor's @code with that around @address, by looking back for its header. A function
 * points only to its latest code, and never to what replaced a loop on the stack.
 */
VERIFIED_ONCE int node_find_code(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return false;

	struct node_cursor *cursor = NODE(scratch);
	__u64 key = hash_mix(~scratch->thread.drain_key, address / NODE_CODE_ALIGNMENT);
	__u64 header = frame_cache_find(scratch, node_cache_place(scratch) + 1, key);

	if (header == NODE_NO_CODE)
		return false;
	if (header && node_read_code(scratch, header) && node_code_holds(cursor, address))
		return true;
	if (cursor->work >= NODE_WORK_FOR_CODE)
		return false;
	cursor->code.search = (address & -(__u64)NODE_CODE_ALIGNMENT) -
			      NODE_LAYOUT(scratch)->instructions_header_bytes;
	cursor->code.size = 0;
	for (__u32 i = 0; i < NODE_SEARCH_STEPS && cursor->code.search; i++) {
		header = node_search_block(scratch);
		if (header && node_read_code(scratch, header))
			break;
	}

	bool found = node_code_holds(cursor, address);

	if (!misses_memory(scratch))
		frame_cache_store(scratch, node_cache_place(scratch) + 1, key,
				  found ? header : NODE_NO_CODE);
	return found;
}

enum node_table_kind {
	/* Pairs of changes: to the offset in the code, and to the position in the source. */
	NODE_POSITIONS,
	/* The size of baseline code's prologue, and then of the code for each bytecode. */
	NODE_CODE_SIZES,
	NODE_BYTECODES,
};

/* Passes over @count instructions, and leaves the offset of the next. */
static __always_inline bool node_take_bytecode(struct scratch *scratch, __u64 opcode)
{
	const struct node_layout *layout = NODE_LAYOUT(scratch);
	typeof(NODE(scratch)->table) *table = &NODE(scratch)->table;

	if (table->skip) {
		table->skip--;
	} else if (!table->scale && !table->count--) {
		return true;
	} else if (opcode < NODE_PREFIXES) {
		table->scale = 2 << opcode % 2;
	} else if (opcode < NODE_MOST_OPCODES) {
		__u64 size = layout->bytecode_sizes[opcode / 2] >> opcode % 2 * 4 & 0xf;
		__u64 fixed = layout->bytecode_fixed_bytes[opcode / 4] >> opcode % 4 * 2 & 3;

		/* An unknown opcode, of size 0, skips all that is left. */
		table->skip = fixed + (size - 1 - fixed) * (table->scale ?: 1);
		table->scale = 0;
	} else {
		table->skip = -1;
	}
	table->offset++;
	return false;
}

/* Returns whether the table's target is reached. Numbers have 7 bits a byte, lowest first. */
VERIFIED_ONCE int node_take_byte(struct scratch *scratch, __u32 index, __u32 kind)
{
	if (!scratch)
		return true;

	struct node_cursor *cursor = NODE(scratch);
	__u64 byte = node_buffer(scratch)[index % NODE_BLOCK_BYTES];

	if (kind == NODE_BYTECODES)
		return node_take_bytecode(scratch, byte);

	__u64 value = cursor->table.value | (byte & 0x7f) << cursor->table.shift % 64;

	if (byte & 0x80) {
		cursor->table.value = value;
		cursor->table.shift += 7;
		return false;
	}
	cursor->table.value = cursor->table.shift = 0;
	if (kind == NODE_POSITIONS && cursor->table.count++ % 2) {
		cursor->position += value >> 1 ^ -(value & 1);
		return false;
	}
	if (kind == NODE_POSITIONS)
		value >>= NODE_LAYOUT(scratch)->position_flag_bits % 8;
	else
		cursor->table.count++;
	cursor->table.offset += value;
	return cursor->table.offset > cursor->table.target;
}

static long node_table_callback(__u32 index, struct loop *loop)
{
	struct node_cursor *cursor = NODE(loop->scratch);

	cursor->work += NODE_TABLE_BYTE_WORK;
	if (!node_take_byte(loop->scratch, index, cursor->table.kind))
		return 0;
	cursor->table.is_done = true;
	return 1;
}

/* Returns how many bytes of the table it put in the buffer. Inlined, it exhausts the verifier. */
VERIFIED_ONCE int node_read_table_block(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct node_cursor *cursor = NODE(scratch);

	if (cursor->work >= NODE_WORK_FOR_CODE) {
		cursor->is_partial = true;
		return 0;
	}

	__u64 size = cursor->table.left < NODE_BLOCK_BYTES ? cursor->table.left : NODE_BLOCK_BYTES;
	const void *from = locate_user(scratch, cursor->table.next, size);

	cursor->table.next += size;
	cursor->table.left -= size;
	OPAQUE(size);
	return size <= NODE_BLOCK_BYTES && read_located(scratch, node_buffer(scratch), size, from) ?
		       size :
		       0;
}

/*
 * Reads an array of bytes up to its @target, which for bytecodes is a count. Returns false if it
 * could not tell. A table of positions may end before its target.
 */
VERIFIED_ONCE int node_read_table(struct scratch *scratch, __u64 array, __u32 kind, __u64 target)
{
	if (!scratch)
		return false;

	const struct node_layout *layout = NODE_LAYOUT(scratch);
	struct node_cursor *cursor = NODE(scratch);
	struct loop loop = { scratch };
	bool is_bytecode = kind == NODE_BYTECODES;

	cursor->table = (typeof(cursor->table)){
		.next = array - 1 +
			(is_bytecode ? layout->bytecode_header_bytes :
				       NODE_ARRAY_ELEMENTS * sizeof(__u64)),
		.target = target,
		.count = is_bytecode ? target : 0,
		.kind = kind,
	};
	if (node_type(scratch, array) != (is_bytecode ? layout->bytecode_type : layout->bytes_type))
		return false;
	cursor->table.left = node_integer(node_field(scratch, array, NODE_ARRAY_LENGTH));
	for (__u32 i = 0; i < NODE_TABLE_BLOCKS && cursor->table.left; i++) {
		__u32 size = node_read_table_block(scratch);

		if (!size)
			return false;
		bpf_loop(size, node_table_callback, &loop, 0);
		if (cursor->table.is_done)
			return true;
	}
	return cursor->table.kind == NODE_POSITIONS && !cursor->table.left;
}

/* Sets the cursor's position, or 0. A table's offsets start at -1, the entry to the function. */
static __always_inline void node_find_position(struct scratch *scratch, __u64 table, __u64 offset)
{
	NODE(scratch)->position = 0;
	if (!node_read_table(scratch, table, NODE_POSITIONS, offset + 1))
		NODE(scratch)->position = 0;
}

static __always_inline void node_find_bytecode_position(struct scratch *scratch, __u64 offset)
{
	node_find_position(scratch,
			   node_field(scratch, NODE(scratch)->bytecode,
				      NODE_LAYOUT(scratch)->bytecode_positions),
			   offset);
}

static __always_inline void node_find_baseline_position(struct scratch *scratch)
{
	struct node_cursor *cursor = NODE(scratch);

	if (!node_read_table(scratch, cursor->code.table, NODE_CODE_SIZES, cursor->code.offset))
		return;
	if (cursor->table.count == 1)
		cursor->table.offset = -1;
	else if (!node_read_table(scratch, cursor->bytecode, NODE_BYTECODES,
				  cursor->table.count - 2))
		return;
	node_find_bytecode_position(scratch, cursor->table.offset);
}
