/* From a CPython code object to the hash that user space knows it by. */
#pragma once

#include "bpf/runtime/python_layout.h"
#include "bpf/runtime/steps.h"

/* Of each text, what is read at every sample where a code object has no serial number. */
#define PYTHON_GLANCE_BYTES 256
#define PYTHON_LENGTH_MASK 0x0fffffff

#define PYTHON_THREAD_KEYS 32
/* Any offset in a layout, and then a word. */
#define PYTHON_OBJECT_BYTES (256 + sizeof(__u64))

struct python_cursor {
	__u64 thread_state;
	__u64 frame;
	__u64 c_frame;
	/* Those of the next run of the loop, outwards. */
	__u64 outer_frame;
	__u64 outer_c_frame;
	/* 3.10: how many more frames there are than C frames, once the steps to count them are
	 * used. */
	__s32 surplus;
	__u32 counting_steps;
	/* The last code object that was looked up, which is still in @code_bytes. */
	__u64 code;
	__u64 code_hash;
	__u8 frame_bytes[PYTHON_OBJECT_BYTES];
	__u8 code_bytes[PYTHON_OBJECT_BYTES];
	/* The values of the thread's first pthread keys, among other words. */
	__u64 key_words[2 * PYTHON_THREAD_KEYS];
	/* What was read last of some other object. */
	__u64 words[3];
};

#define PYTHON_FIELD(type, bytes, offset) (*(const type *)&(bytes)[offset])

/* Appends a str to the code's texts. Returns its size << 8 | its width. */
static __always_inline int python_read_string(struct scratch *scratch, __u64 string, __u64 limit,
					      int glance)
{
	__u64 *head = RUNTIME_CURSOR(python, scratch)->words;

	if (!read_user(scratch, head, PYTHON_STRING_STATE + sizeof(__u64) - PYTHON_STRING_LENGTH,
		       string + PYTHON_STRING_LENGTH)) {
		scratch->runtime.code_is_partial = true;
		return 0;
	}

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u8 state = head[(PYTHON_STRING_STATE - PYTHON_STRING_LENGTH) / sizeof(__u64)];
	__u64 width = state / PYTHON_STRING_WIDTH_UNIT % 8;
	__u64 size = (head[0] & PYTHON_LENGTH_MASK) * width;
	__u64 text =
		string + (state & PYTHON_STRING_ASCII ? layout->ascii_text : layout->other_text);

	/* A subclass of str keeps its text elsewhere. */
	if (!(state & PYTHON_STRING_COMPACT) || size > limit)
		return 0;
	/* Names and paths differ most at their ends. */
	if (glance && size > PYTHON_GLANCE_BYTES) {
		text += size - PYTHON_GLANCE_BYTES;
		size = PYTHON_GLANCE_BYTES;
	}
	return code_append(scratch, text, size, MAX_CODE_FILE_BYTES) << 8 | width;
}

/* Fills the code record from @code_bytes, all but its hash. */
VERIFIED_ONCE int python_read_texts(struct scratch *scratch, int glance)
{
	if (!RUNTIME_RUNS(python, scratch))
		return false;

	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	const __u8 *bytes = RUNTIME_CURSOR(python, scratch)->code_bytes;
	struct code_text *code = &scratch->runtime.record.code;
	__u64 limit = glance ? PYTHON_GLANCE_BYTES : MAX_CODE_LINES_BYTES, size;

	code_begin(scratch, PYTHON_FIELD(__u32, bytes, layout->code_first_line), layout->linkage);

	int name = python_read_string(scratch, PYTHON_FIELD(__u64, bytes, layout->code_name),
				      MAX_CODE_NAME_BYTES, glance);
	int file = python_read_string(scratch, PYTHON_FIELD(__u64, bytes, layout->code_file),
				      MAX_CODE_FILE_BYTES, glance);
	__u64 lines = PYTHON_FIELD(__u64, bytes, layout->code_lines);

	scratch->runtime.code_is_partial |=
		!read_user_word(scratch, lines + PYTHON_OBJECT_LENGTH, &size);
	code->name_size = name >> 8;
	code->name_width = name;
	code->file_size = file >> 8;
	code->file_width = file;
	code->lines_size = code_append(scratch, lines + PYTHON_BYTES_TEXT,
				       size < limit ? size : limit, MAX_CODE_LINES_BYTES);
	return true;
}

/* By its type's sizes. The type's name is in a page that a forked process may never map. */
static __always_inline bool python_is_code(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u64 type = PYTHON_FIELD(__u64, RUNTIME_CURSOR(python, scratch)->code_bytes,
				  PYTHON_OBJECT_TYPE);
	__u64 *sizes = RUNTIME_CURSOR(python, scratch)->words;

	if (!read_user(scratch, sizes, 2 * sizeof(*sizes), type + PYTHON_TYPE_SIZES))
		return false;
	if (layout->linkage == PYTHON_PAIRED_CHAINS)
		return sizes[0] >= layout->code_size && !sizes[1];
	return sizes[0] == layout->code_size && sizes[1] == sizeof(__u16);
}

/* What would have to recur for other code to be taken for that in @code_bytes. */
static __always_inline __u64 python_code_key(struct scratch *scratch, __u64 address)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	const __u8 *bytes = RUNTIME_CURSOR(python, scratch)->code_bytes;
	__u64 serial = layout->code_version ? PYTHON_FIELD(__u32, bytes, layout->code_version) : 0;

	if (!serial) {
		python_read_texts(scratch, true);
		code_end(scratch);
		serial = scratch->runtime.record.code.hash;
	}

	__u64 key = hash_mix(hash_mix(scratch->thread.drain_key, address), serial);

	key = hash_mix(key, PYTHON_FIELD(__u64, bytes, PYTHON_OBJECT_LENGTH));
	key = hash_mix(key, PYTHON_FIELD(__u64, bytes, layout->code_name));
	key = hash_mix(key, PYTHON_FIELD(__u64, bytes, layout->code_file));
	return hash_mix(key, PYTHON_FIELD(__u64, bytes, layout->code_lines));
}

/* Sets the cursor's @code, @code_bytes and @code_hash. Returns false for what is not code. */
VERIFIED_ONCE int python_load_code(struct scratch *scratch, __u64 address)
{
	if (!RUNTIME_RUNS(python, scratch))
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	cursor->code = 0;
	if (!read_user(scratch, cursor->code_bytes, RUNTIME_LAYOUT(python, scratch)->code_size,
		       address))
		return false;

	__u64 key = python_code_key(scratch, address);

	cursor->code_hash = shared_cache_find(key);
	if (!cursor->code_hash) {
		if (!python_is_code(scratch) || !python_read_texts(scratch, false) ||
		    !code_end(scratch))
			return false;
		cursor->code_hash = scratch->runtime.record.code.hash;
		if (code_announce(scratch) && !scratch->runtime.code_is_partial)
			shared_cache_store(key, cursor->code_hash);
	}
	cursor->code = address;
	return true;
}
