/* From a Method, or a stub, to the hash that user space knows it by. */
#pragma once

#include "bpf/frame_cache.h"
#include "bpf/runtime/java_cursor.h"

/* Of one that makes calls. */
#define JAVA_LEAST_FRAME_BYTES 32
#define JAVA_SYMBOL_BYTES 1024
#define JAVA_NAME_BYTES (JAVA_NAME_WORDS * sizeof(__u64))
#define JAVA_STUB_NAME_BYTES 48
/* A line table's size is not recorded. For each byte of bytecode it takes less than this. */
#define JAVA_LINE_BYTES_PER_BYTECODE 3
#define JAVA_LINE_SLACK_BYTES 16

/* Reads the body of the cursor's method. */
VERIFIED_ONCE int java_read_body(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct java_cursor *java = JAVA_CURSOR(scratch);

	java->body = java_word(scratch, java->method + JAVA_LAYOUT(scratch)->method_body);
	return java->body && read_user(scratch, java->body_bytes, JAVA_BODY_BYTES, java->body);
}

/* The position of a pointer to bytecode in the body that was read, or CODE_POSITION_UNKNOWN. */
static __always_inline __u32 java_position_of(struct scratch *scratch, __u64 bytecode)
{
	__u64 index = bytecode - JAVA_CURSOR(scratch)->body - JAVA_LAYOUT(scratch)->body_size;
	__u64 size = JAVA_BODY(__u16, scratch, body_code_size);

	/* A native method has no bytecode. */
	if (!size && (!bytecode || !index))
		return CODE_POSITION_START;
	return index < size ? index + 1 : CODE_POSITION_UNKNOWN;
}

static __always_inline __u64 java_pool_entry(struct scratch *scratch, __u64 index)
{
	return java_word(scratch, JAVA_BODY(__u64, scratch, body_pool) +
					  JAVA_LAYOUT(scratch)->pool_size + index * sizeof(__u64));
}

/* Adds a Symbol to the code's texts. Returns its size. */
VERIFIED_ONCE int java_append_symbol(struct scratch *scratch, __u64 symbol)
{
	if (!scratch)
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	__u64 size = java_peek(scratch, symbol + layout->symbol_length, sizeof(__u16));

	scratch->runtime.code_is_partial |= !size;
	return code_append(scratch, symbol + layout->symbol_text, size, JAVA_SYMBOL_BYTES);
}

static __always_inline __u64 java_source_file_index(struct scratch *scratch)
{
	const struct java_layout *layout = JAVA_LAYOUT(scratch);

	return java_peek(scratch,
			 layout->pool_source_file ?
				 JAVA_BODY(__u64, scratch, body_pool) + layout->pool_source_file :
				 JAVA_CURSOR(scratch)->class + layout->class_source_file,
			 sizeof(__u16));
}

static __always_inline __u64 java_append_lines(struct scratch *scratch)
{
	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	__u64 code_size = JAVA_BODY(__u16, scratch, body_code_size);
	__u64 start = layout->body_size + code_size;
	__u64 size = JAVA_BODY(__u32, scratch, body_words) * sizeof(__u64) - start;
	__u64 limit = code_size * JAVA_LINE_BYTES_PER_BYTECODE + JAVA_LINE_SLACK_BYTES;

	if (!(JAVA_BODY(__u16, scratch, body_flags) & layout->has_lines_flag))
		return 0;
	if (limit > MAX_CODE_LINES_BYTES)
		limit = MAX_CODE_LINES_BYTES;
	return code_append(scratch, JAVA_CURSOR(scratch)->body + start, size < limit ? size : limit,
			   MAX_CODE_LINES_BYTES);
}

/* Fills the code record, all but its hash. */
VERIFIED_ONCE int java_read_texts(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct code_text *code = &scratch->runtime.record.code;

	code_begin(scratch, 0,
		   layout->version >= JAVA_NUMBERS_SKIP_ZERO ? JAVA_CODE_METHOD_SKIPPING_ZERO :
							       JAVA_CODE_METHOD);
	code->first_line =
		(__u32)java_append_symbol(scratch, java_word(scratch, JAVA_CURSOR(scratch)->class +
									      layout->class_name))
		<< 16;
	code->first_line |= java_append_symbol(
		scratch, java_pool_entry(scratch, JAVA_BODY(__u16, scratch, body_name)));
	java_append_symbol(scratch,
			   java_pool_entry(scratch, JAVA_BODY(__u16, scratch, body_signature)));
	code->name_size = scratch->runtime.code_size;

	__u64 file = java_source_file_index(scratch);

	if (file)
		code->file_size = java_append_symbol(scratch, java_pool_entry(scratch, file));
	code->lines_size = java_append_lines(scratch);
	return 0;
}

/* Mixes in the end of a Symbol's text, and its first word, which holds 16 random bits. */
VERIFIED_ONCE __u64 java_mix_symbol(struct scratch *scratch, __u64 key, __u64 symbol)
{
	if (!scratch)
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	__u64 *words = JAVA_CURSOR(scratch)->name_words;
	/* That is all of most Symbols. But one may be the last thing in its mapping. */
	bool is_read = read_user(scratch, words, JAVA_NAME_BYTES, symbol);
	__u64 head = is_read ? words[0] : java_word(scratch, symbol);
	__u64 end = layout->symbol_text + (__u16)(head >> layout->symbol_length % sizeof(head) * 8);
	__u64 size = end < JAVA_NAME_BYTES ? end : JAVA_NAME_BYTES;

	if (!is_read || end > JAVA_NAME_BYTES) {
		const void *from = locate_user(scratch, symbol + end - size, size);

		OPAQUE(size);
		if (size <= JAVA_NAME_BYTES)
			read_located(scratch, words, size, from);
		key = hash_mix(key, head);
	}
	for (__u32 i = 0; i < JAVA_NAME_WORDS; i++, size -= sizeof(*words)) {
		OPAQUE(size);
		if (size < sizeof(*words))
			return hash_mix(key, words[i] & ((1ULL << size * 8) - 1));
		key = hash_mix(key, words[i]);
	}
	return key;
}

/*
 * What would have to recur for another method to be taken for this one. A class that is loaded
 * where one of its shape was unloaded has all the same addresses.
 */
VERIFIED_ONCE __u64 java_method_key(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 pool = JAVA_BODY(__u64, scratch, body_pool);

	/* The frames of one sample are all alive, so among them one pool is of one class. */
	if (pool != java->pool) {
		java->class = java_word(scratch, pool + layout->pool_class);
		java->class_key =
			java_mix_symbol(scratch, scratch->thread.drain_key,
					java_word(scratch, java->class + layout->class_name));
		java->pool = pool;
	}
	if (!pool || !java->class)
		return 0;

	__u64 key = hash_mix(java->class_key + code_epoch(), java->body);

	key = hash_mix(key, JAVA_BODY(__u32, scratch, body_words) |
				    (__u64)JAVA_BODY(__u16, scratch, body_signature) << 32);
	return java_mix_symbol(scratch, key,
			       java_pool_entry(scratch, JAVA_BODY(__u16, scratch, body_name)));
}

/* Sets the cursor's @code_hash, and caches it under @key. Returns whether all went well. */
VERIFIED_ONCE int java_announce(struct scratch *scratch, __u64 key)
{
	if (!scratch || !code_end(scratch))
		return false;
	JAVA_CURSOR(scratch)->code_hash = scratch->runtime.record.code.hash;
	if (!code_announce(scratch) || scratch->runtime.code_is_partial)
		return false;
	shared_cache_store(key, scratch->runtime.record.code.hash);
	return true;
}

/* As java_announce(), for the body that was read. Nests three calls. */
static __always_inline bool java_name_method(struct scratch *scratch)
{
	__u64 key = java_method_key(scratch);
	__u32 place = unwind_stack_pointer(&scratch->cursor.state) / JAVA_LEAST_FRAME_BYTES;

	if (!key)
		return false;
	JAVA_CURSOR(scratch)->code_hash = frame_cache_find(scratch, place, key);
	if (JAVA_CURSOR(scratch)->code_hash)
		return true;
	java_read_texts(scratch);
	return java_announce(scratch, key);
}

VERIFIED_ONCE int java_read_stub_name(struct scratch *scratch, int kind)
{
	if (!scratch)
		return 0;
	code_begin(scratch, 0, kind);
	if (kind == JAVA_CODE_STUB)
		scratch->runtime.record.code.name_size =
			code_append(scratch, JAVA_BLOB(__u64, scratch, blob_name),
				    JAVA_STUB_NAME_BYTES, JAVA_STUB_NAME_BYTES);
	return 0;
}

/* Adds a frame for the blob at hand. Nests three calls. */
static __always_inline void java_push_stub(struct scratch *scratch, enum java_code_kind kind)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 key = hash_mix(hash_mix(scratch->thread.drain_key + code_epoch(), java->blob + kind),
			     JAVA_BLOB(__u64, scratch, blob_name));

	java->code_hash = shared_cache_find(key);
	if (!java->code_hash) {
		java_read_stub_name(scratch, kind);
		java_announce(scratch, key);
	}
	walk_push(scratch, code_frame(scratch, java->code_hash, CODE_POSITION_START));
}
