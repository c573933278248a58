/* From a Ruby method, block or C function to the hash that user space knows it by. */
#pragma once

#include "bpf/runtime/ruby_objects.h"

#define RUBY_CLASS_BYTES 504
#define RUBY_LABEL_BYTES 512
#define RUBY_INDEX_BYTES 4096
#define RUBY_ENTRY_BYTES (MAX_CODE_LINES_BYTES - RUBY_INDEX_BYTES)

static __always_inline struct ruby_code_header *ruby_header(struct scratch *scratch)
{
	return (struct ruby_code_header *)scratch->runtime.record.texts;
}

static __always_inline void ruby_begin_code(struct scratch *scratch, __u32 first_line, __u32 kind)
{
	code_begin(scratch, first_line, 0);
	*ruby_header(scratch) = (struct ruby_code_header){ .kind = kind };
	scratch->runtime.code_size = sizeof(struct ruby_code_header);
	scratch->runtime.record.code.name_size = sizeof(struct ruby_code_header);
}

/* Appends a string to the code's texts. Returns its size. */
VERIFIED_ONCE int ruby_append(struct scratch *scratch, __u64 string, __u64 limit)
{
	if (!scratch)
		return 0;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	ruby_read_string(scratch, string);
	if (cursor->text_size > limit)
		return 0;
	return code_append(scratch, cursor->text, cursor->text_size, MAX_CODE_FILE_BYTES);
}

/* Fills the code record, but for its lines and its hash. A C function has no body. */
VERIFIED_ONCE int ruby_read_names(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	struct code_text *code = &scratch->runtime.record.code;
	bool is_tagged = RUNTIME_LAYOUT(ruby, scratch)->class_storage == RUBY_IN_TABLE;

	ruby_begin_code(scratch, cursor->body.first_line >> is_tagged, cursor->kind);
	ruby_header(scratch)->class_size =
		ruby_append(scratch, cursor->class_name, RUBY_CLASS_BYTES);
	ruby_append(scratch, cursor->body.label ?: ruby_id_name(scratch, cursor->definition.id),
		    RUBY_LABEL_BYTES);
	code->name_size = scratch->runtime.code_size;
	/* The path as it was given may come in an array with the real one. */
	code->file_size = ruby_append(
		scratch, ruby_array_item(scratch, cursor->body.path, 0) ?: cursor->body.path,
		MAX_CODE_FILE_BYTES);
	return true;
}

static __always_inline const struct ruby_lines *ruby_lines_of(const struct scratch *scratch)
{
	const __u8 *body = (const __u8 *)&RUNTIME_CURSOR(ruby, scratch)->body;

	return (const struct ruby_lines *)&body[RUNTIME_LAYOUT(ruby, scratch)->body_lines];
}

static __always_inline __u64 ruby_index_size(__u64 count)
{
	__u64 ranked = count < RUBY_RANKED_INSTRUCTIONS ? count : RUBY_RANKED_INSTRUCTIONS;
	__u64 blocks = (count - ranked + RUBY_BLOCK_INSTRUCTIONS - 1) / RUBY_BLOCK_INSTRUCTIONS;
	__u64 size = (ranked + RUBY_RANKS_IN_WORD - 1) / RUBY_RANKS_IN_WORD * sizeof(__u64) +
		     blocks * RUBY_BLOCK_BYTES;

	return size < RUBY_INDEX_BYTES ? size : RUBY_INDEX_BYTES;
}

VERIFIED_ONCE int ruby_read_lines(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct ruby_lines *lines = ruby_lines_of(scratch);
	__u64 start = scratch->runtime.code_size;
	__u64 size = (__u64)lines->count * RUBY_LINE_ENTRY_SIZE;

	/* A single entry needs no index. */
	if (lines->count > 1) {
		__u32 count = RUNTIME_CURSOR(ruby, scratch)->body.instruction_count;

		ruby_header(scratch)->index_size = code_append(
			scratch, lines->index, ruby_index_size(count), RUBY_INDEX_BYTES);
		if (!ruby_header(scratch)->index_size)
			return false;
	}
	code_append(scratch, lines->entries, size < RUBY_ENTRY_BYTES ? size : RUBY_ENTRY_BYTES,
		    RUBY_ENTRY_BYTES);
	scratch->runtime.record.code.lines_size = scratch->runtime.code_size - start;
	return true;
}

/*
 * What would have to recur for other code to be taken for this. A method's definition has a serial
 * number and keeps its blocks alive. Of any other code the names are read at each sample.
 */
static __always_inline __u64 ruby_code_key(struct scratch *scratch)
{
	const struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 names = 0;

	if (!cursor->owner || cursor->is_evaluated) {
		ruby_read_names(scratch);
		code_end(scratch);
		names = scratch->runtime.record.code.hash;
	}

	__u64 key = hash_mix(hash_mix(scratch->thread.drain_key, names), cursor->owner);

	key = hash_mix(hash_mix(key, cursor->definition.serial), cursor->definition.id);
	key = hash_mix(hash_mix(key, cursor->body.instructions), cursor->body.instruction_count);
	return hash_mix(key, ruby_lines_of(scratch)->entries);
}

/* For the cursor's @body, @owner and @definition. It nests three calls. */
static __always_inline __u64 ruby_code_hash(struct scratch *scratch)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	cursor->class_name = 0;
	cursor->kind = RUBY_INSTANCE_METHOD;

	__u64 key = ruby_code_key(scratch), hash = shared_cache_find(key);

	if (hash)
		return hash;
	ruby_name_owner(scratch);
	ruby_read_names(scratch);
	ruby_read_lines(scratch);
	code_end(scratch);
	hash = scratch->runtime.record.code.hash;
	if (code_announce(scratch) && !scratch->runtime.code_is_partial)
		shared_cache_store(key, hash);
	else
		cursor->frame_key = 0;
	return hash;
}

static __always_inline __u64 ruby_collector_hash(struct scratch *scratch)
{
	ruby_begin_code(scratch, 0, RUBY_COLLECTOR);
	code_end(scratch);
	code_announce(scratch);
	return scratch->runtime.record.code.hash;
}
