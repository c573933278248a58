/* From a CPython code object to the hash that user space knows it by. */
#pragma once

#include "bpf/frame_cache.h"
#include "bpf/runtime/python_cursor.h"

#define PYTHON_LENGTH_MASK 0x0fffffff
/* Enough for most texts with their objects' heads. */
#define PYTHON_FIRST_GLANCE_BYTES 128
#define PYTHON_LEAST_FRAME_BYTES 64
#define PYTHON_BOUNDS_MASK ((1ULL << (64 - CODE_ID_BITS)) - 1)
#define PYTHON_TRACEABLE_BITS 6

/* The text of a str or bytes object. Its @start counts from the end of the object's header. */
struct python_text {
	__u64 start;
	__u64 size;
	__u64 width;
};

/* From the @head that follows an object's header. A subclass of str keeps its text elsewhere. */
static __always_inline struct python_text python_text_of(const struct python_layout *layout,
							 const __u64 *head, bool is_string)
{
	__u64 length = head[PYTHON_OBJECT_LENGTH / sizeof(*head)] & PYTHON_LENGTH_MASK;

	if (!is_string)
		return (struct python_text){ PYTHON_BYTES_TEXT, length, 1 };

	__u64 state = head[PYTHON_STRING_STATE / sizeof(*head)] >> layout->string_width_bit % 32;
	__u64 width = state & PYTHON_STRING_COMPACT ? state & PYTHON_STRING_WIDTH : 0;
	__u64 start = state & PYTHON_STRING_ASCII ? layout->ascii_text : layout->other_text;

	return (struct python_text){ start - layout->object_header, length * width, width };
}

/* What follows the header of the object that the field of @code_bytes at @offset points to. */
static __always_inline __u64 python_code_member(struct scratch *scratch, __u8 offset)
{
	return FIELD_AT(__u64, RUNTIME_CURSOR(python, scratch)->code_bytes, offset) +
	       RUNTIME_LAYOUT(python, scratch)->object_header;
}

static __always_inline struct python_text python_read_head(struct scratch *scratch, __u64 head,
							   bool is_string)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	scratch->runtime.code_is_partial |=
		!read_user(scratch, cursor->words, is_string ? sizeof(cursor->words) : 8, head);
	return python_text_of(RUNTIME_LAYOUT(python, scratch), cursor->words, is_string);
}

/* Appends a str to the code's texts. Returns its size << 8 | its width. */
static __always_inline int python_read_string(struct scratch *scratch, __u8 field, __u64 limit)
{
	__u64 head = python_code_member(scratch, field);
	struct python_text text = python_read_head(scratch, head, true);

	if (text.size > limit)
		return 0;
	return code_append(scratch, head + text.start, text.size, MAX_CODE_FILE_BYTES) << 8 |
	       text.width;
}

/* Fills the code record from @code_bytes, all but its hash. */
VERIFIED_ONCE int python_read_texts(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	const __u8 *bytes = RUNTIME_CURSOR(python, scratch)->code_bytes;
	struct code_text *code = &scratch->runtime.record.code;

	code_begin(scratch, FIELD_AT(__u32, bytes, layout->code_first_line), layout->linkage);

	int name = python_read_string(scratch, layout->code_name, MAX_CODE_NAME_BYTES);

	code->name_size = name >> 8;
	code->name_width = name;

	int file = python_read_string(scratch, layout->code_file, MAX_CODE_FILE_BYTES);

	code->file_size = file >> 8;
	code->file_width = file;

	__u64 lines = python_code_member(scratch, layout->code_lines);
	__u64 size = python_read_head(scratch, lines, false).size;

	code->lines_size = code_append(scratch, lines + PYTHON_BYTES_TEXT,
				       size < MAX_CODE_LINES_BYTES ? size : MAX_CODE_LINES_BYTES,
				       MAX_CODE_LINES_BYTES);
	return true;
}

/* Of the @size bytes in the cursor's @glance from @start on. */
VERIFIED_ONCE __u64 python_hash_glance(struct scratch *scratch, __u64 start, __u64 size)
{
	if (!scratch || start > PYTHON_FIRST_GLANCE_BYTES || size > PYTHON_GLANCE_BYTES)
		return 0;

	const __u64 *word = &RUNTIME_CURSOR(python, scratch)->glance[start / sizeof(*word)];
	__u64 hash = size;

	for (__u32 i = 0; i < PYTHON_GLANCE_BYTES / sizeof(*word) && size >= sizeof(*word); i++) {
		hash = hash_mix(hash, *word++);
		size -= sizeof(*word);
		OPAQUE(size);
	}
	return hash_mix(hash, *word & ((1ULL << size % sizeof(*word) * 8) - 1));
}

/* A hash of a str or bytes object's text, mostly for one read. */
VERIFIED_ONCE __u64 python_glance(struct scratch *scratch, __u64 head, int is_string)
{
	if (!scratch)
		return 0;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 have = PYTHON_FIRST_GLANCE_BYTES;

	/* The object may be the last thing in its mapping. */
	if (!read_user(scratch, cursor->glance, PYTHON_FIRST_GLANCE_BYTES, head)) {
		read_user(scratch, cursor->glance, sizeof(cursor->words), head);
		have = 0;
	}

	struct python_text text =
		python_text_of(RUNTIME_LAYOUT(python, scratch), cursor->glance, is_string);

	if (text.start + text.size <= have)
		return python_hash_glance(scratch, text.start, text.size);

	__u64 size = text.size < PYTHON_GLANCE_BYTES ? text.size : PYTHON_GLANCE_BYTES;
	/* Names and paths differ most at their ends. */
	const void *from =
		locate_user(scratch, head + text.start + (is_string ? text.size - size : 0), size);

	OPAQUE(size);
	if (size > PYTHON_GLANCE_BYTES || !read_located(scratch, cursor->glance, size, from))
		return 0;
	return python_hash_glance(scratch, 0, size);
}

/* 3.10 takes this way for each frame. Its names are interned, and so know their own hash. */
static __always_inline __u64 python_glance_at_name(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u64 head = python_code_member(scratch, layout->code_name);
	__u64 hash = layout->linkage == PYTHON_PAIRED_CHAINS ?
			     python_read_word(scratch, head + PYTHON_STRING_HASH) :
			     0;

	return hash && hash != PYTHON_NO_HASH ? hash : python_glance(scratch, head, true);
}

/* The frames of one sample are all alive, so among them one address holds one file name. */
static __always_inline __u64 python_glance_at_texts(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 file = python_code_member(scratch, layout->code_file);

	if (file != cursor->file)
		cursor->file_glance = python_glance(scratch, file, true);
	cursor->file = file;

	__u64 hash = hash_mix(cursor->file_glance, python_glance_at_name(scratch));

	return hash_mix(
		hash,
		python_glance(scratch, python_code_member(scratch, layout->code_lines), false));
}

/* By its type's sizes. The type's name is in a page that a forked process may never map. */
static __always_inline bool python_is_code(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u64 type = python_code_member(scratch, layout->object_header + PYTHON_OBJECT_TYPE);
	__u64 *sizes = RUNTIME_CURSOR(python, scratch)->words;

	if (!read_user(scratch, sizes, 2 * sizeof(*sizes), type + PYTHON_TYPE_SIZES))
		return false;
	if (layout->linkage == PYTHON_PAIRED_CHAINS)
		return sizes[0] >= layout->code_size && !sizes[1];
	return sizes[0] == layout->code_size && sizes[1] == sizeof(__u16);
}

/* What would have to recur for other code to be taken for that in @code_bytes. */
static __always_inline __u64 python_key_of_texts(struct scratch *scratch, __u64 address)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	const __u8 *bytes = RUNTIME_CURSOR(python, scratch)->code_bytes;
	__u64 key = hash_mix(python_glance_at_texts(scratch), scratch->thread.drain_key);

	key = hash_mix(hash_mix(key, address), FIELD_AT(__u32, bytes, layout->code_first_line));
	key = hash_mix(key, FIELD_AT(__u64, bytes, layout->object_header));

	/* These matter only where texts differ beyond what is glanced at. */
	__u64 texts = FIELD_AT(__u64, bytes, layout->code_name) * GOLDEN_RATIO;

	texts = (texts + FIELD_AT(__u64, bytes, layout->code_file)) * GOLDEN_RATIO;
	return hash_mix(key, texts + FIELD_AT(__u64, bytes, layout->code_lines));
}

/*
 * Sets the cursor's @epoch, within which an address holds one code object, or 0. All new code moves
 * the counter of versions on. An interpreter that is set up again counts from the start, but it
 * maps new memory for its frames.
 */
static __always_inline void python_begin_epoch(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 counter = RUNTIME_LAYOUT(python, scratch)->next_version;

	cursor->epoch = 0;
	if (!counter || !scratch->has_mappings_version || cursor->has_subinterpreters)
		return;
	cursor->next_version =
		python_read_word(scratch, RUNTIME_STATE(python, scratch)->file_address + counter);
	if (cursor->next_version)
		cursor->epoch = hash_mix(hash_mix(scratch->thread.drain_key, scratch->recent_key),
					 cursor->next_version);
}

/* As python_key_of_texts(), in one short read, for the @code of @frame. 0 without a version. */
static __always_inline __u64 python_key_of_version(struct scratch *scratch, const __u8 *frame,
						   __u64 code)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u32 numbers[PYTHON_VERSION_DISTANCE / sizeof(__u32) + 2];
	__u64 address = code + layout->code_version;

	if (layout->function_version)
		address = FIELD_AT(__u64, frame, PYTHON_FRAME_FUNCTION) + layout->function_version;
	/* Each interpreter numbers its code from the start. */
	else if (!layout->code_version || cursor->has_subinterpreters)
		return 0;
	/* So does one that is set up again, where the first line is a further check. */
	read_user(scratch, numbers, sizeof(numbers), address - PYTHON_VERSION_DISTANCE);

	__u64 version = numbers[PYTHON_VERSION_DISTANCE / sizeof(*numbers)];

	/* Then that is not the counter that numbered it. */
	if (version >= cursor->next_version)
		cursor->epoch = 0;
	/* The caches choose a slot by the top bits, which the address spreads. */
	return version ? (scratch->thread.drain_key + code * GOLDEN_RATIO) ^
				 (version << 32 | numbers[0]) :
			 0;
}

/* What is cached: all of the hash that a frame has, and below it the code's bounds, or 0. */
static __always_inline __u64 python_pack_code(const struct python_cursor *cursor)
{
	__u64 bounds =
		(__u64)cursor->code_length << PYTHON_TRACEABLE_BITS | cursor->first_traceable;

	if (bounds > PYTHON_BOUNDS_MASK || cursor->first_traceable >> PYTHON_TRACEABLE_BITS)
		bounds = 0;
	return (cursor->code_hash & ~PYTHON_BOUNDS_MASK) | bounds;
}

/* The place after it is for the key within the epoch. */
static __always_inline __u32 python_cache_place(const struct python_cursor *cursor)
{
	return cursor->frame / (PYTHON_LEAST_FRAME_BYTES / 2);
}

/* Sets the hash and the bounds of the cursor's @code, or clears that if it is no code. */
VERIFIED_ONCE int python_read_code(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	const __u8 *bytes = cursor->code_bytes;
	__u64 address = cursor->code;

	cursor->code = 0;
	if (!read_user(scratch, cursor->code_bytes, layout->code_size, address))
		return false;
	cursor->code_length = FIELD_AT(__u32, bytes, layout->object_header);
	cursor->first_traceable = layout->code_first_traceable ?
					  FIELD_AT(__u32, bytes, layout->code_first_traceable) :
					  0;

	__u64 key = cursor->version_key ?: python_key_of_texts(scratch, address);

	cursor->code_hash = frame_cache_find(scratch, python_cache_place(cursor), key);
	if (!cursor->code_hash) {
		if (!python_is_code(scratch) || !python_read_texts(scratch) || !code_end(scratch))
			return false;
		cursor->code_hash = scratch->runtime.record.code.hash;
		if (code_announce(scratch) && !scratch->runtime.code_is_partial)
			shared_cache_store(key, python_pack_code(cursor));
	}
	cursor->code = address;
	return true;
}

/* As python_read_code(), if the cache has it. Otherwise it leaves that function its arguments. */
static __always_inline bool python_recall_code(struct scratch *scratch, const __u8 *frame,
					       __u64 code)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	struct cache_entry *slot = frame_cache_slot(scratch, python_cache_place(cursor) + 1);
	__u64 spread = code * GOLDEN_RATIO;
	__u64 packed = cursor->epoch ? cache_entry_value(slot, cursor->epoch + spread) : 0;

	cursor->code = code;
	if (!packed) {
		__u64 key = python_key_of_version(scratch, frame, code);

		packed = key ? frame_cache_find(scratch, python_cache_place(cursor), key) : 0;
		if (!(packed & PYTHON_BOUNDS_MASK)) {
			cursor->version_key = key;
			return false;
		}
		if (cursor->epoch)
			cache_entry_set(slot, cursor->epoch + spread, packed);
	}
	cursor->code_hash = packed;
	cursor->code_length = (packed & PYTHON_BOUNDS_MASK) >> PYTHON_TRACEABLE_BITS;
	cursor->first_traceable = packed % (1 << PYTHON_TRACEABLE_BITS);
	return true;
}
