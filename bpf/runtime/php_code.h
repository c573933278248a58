/*
 * From a PHP function to the hash that user space knows it by. Without opcache each request puts
 * other functions at the same addresses, so one is known by the hashes that PHP keeps of its names.
 */
#pragma once

#include "bpf/frame_cache.h"
#include "bpf/runtime/php_layout.h"
#include "bpf/runtime/steps.h"

/* Any offset in a layout, and then a word. */
#define PHP_FUNCTION_BYTES (256 + sizeof(__u64))
#define PHP_LEAST_FRAME_BYTES 64
#define PHP_INTERNAL_FUNCTION_BYTES (PHP_FUNCTION_CLASS + sizeof(__u64))

/* The start of a zend_string, from its hash on. */
struct php_string {
	/* 0 until PHP has needed it. */
	__u64 hash;
	__u64 size;
	__u64 address;
};

struct php_cursor {
	__u64 frame;
	/* Of the frame before. */
	__u64 generator;
	/* What php_instruction_register() held, until the innermost frame has used it. */
	__u64 live_instruction;
	bool was_run;
	bool is_innermost;
	struct php_frame head;
	/* The last function that was looked up in this walk, which is still in @function_bytes. */
	__u64 function;
	__u64 code_hash;
	__u8 function_bytes[PHP_FUNCTION_BYTES];
	/* Its class and its texts, which the next function often shares. */
	__u64 class;
	struct php_string name, class_name, file;
	__u64 words[2];
};

#define PHP_FIELD(type, cursor, offset) FIELD_AT(type, (cursor)->function_bytes, offset)

static __always_inline bool php_is_internal(const struct php_cursor *cursor)
{
	return cursor->function_bytes[0] == PHP_INTERNAL_FUNCTION;
}

static __always_inline void php_load_string(struct scratch *scratch, struct php_string *string,
					    __u64 address)
{
	if (address == string->address)
		return;
	*string = (struct php_string){ .address = address };
	if (address)
		read_user(scratch, string, offsetof(struct php_string, address),
			  address + PHP_STRING_HASH);
}

/* What would have to recur for another function to be taken for this one. 0 if that is unknown. */
static __always_inline __u64 php_add_to_key(__u64 key, const struct php_string *string)
{
	if (!key || (string->address && !string->hash))
		return 0;
	return hash_mix(hash_mix(key, string->address), string->hash);
}

static __always_inline __u64 php_append(struct scratch *scratch, const struct php_string *string,
					__u64 limit)
{
	scratch->runtime.code_is_partial |= string->address && !string->size;
	return code_append(scratch, string->address + PHP_STRING_TEXT, string->size, limit);
}

/* Fills the code record, all but its hash. The class's name has the place of a line table. */
VERIFIED_ONCE int php_read_texts(struct scratch *scratch, __u32 first_line)
{
	if (!scratch)
		return false;

	const struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	struct code_text *code = &scratch->runtime.record.code;

	code_begin(scratch, first_line, cursor->name.address ? PHP_NAMED : PHP_MAIN);
	code->name_size = php_append(scratch, &cursor->name, MAX_CODE_NAME_BYTES);
	code->file_size = php_append(scratch, &cursor->file, MAX_CODE_FILE_BYTES);
	code->lines_size = php_append(scratch, &cursor->class_name, MAX_CODE_FILE_BYTES);
	if (cursor->class && !code->lines_size)
		code->lines_format = PHP_UNNAMED;
	return true;
}

/* Sets the cursor's @code_hash, for the function in @function_bytes. */
VERIFIED_ONCE int php_find_code(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct php_layout *layout = RUNTIME_LAYOUT(php, scratch);
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	__u64 name = PHP_FIELD(__u64, cursor, PHP_FUNCTION_NAME);
	/* A file's own code has the class of the method that included it. */
	__u64 class = name ? PHP_FIELD(__u64, cursor, PHP_FUNCTION_CLASS) : 0;
	__u32 first_line = PHP_FIELD(__u32, cursor, layout->function_first_line);

	if (class != cursor->class) {
		cursor->class = class;
		cursor->words[0] = 0;
		if (class)
			read_user_word(scratch, class + PHP_CLASS_NAME, cursor->words);
		php_load_string(scratch, &cursor->class_name, cursor->words[0]);
	}
	php_load_string(scratch, &cursor->name, name);
	php_load_string(scratch, &cursor->file, PHP_FIELD(__u64, cursor, layout->function_file));

	__u64 key = hash_mix(hash_mix(scratch->thread.drain_key, first_line), cursor->class);

	key = php_add_to_key(php_add_to_key(key, &cursor->name), &cursor->class_name);
	key = php_add_to_key(key, &cursor->file);
	cursor->code_hash =
		key ? frame_cache_find(scratch, cursor->frame / PHP_LEAST_FRAME_BYTES, key) : 0;
	if (cursor->code_hash)
		return true;
	if (!php_read_texts(scratch, first_line) || !code_end(scratch))
		return false;
	cursor->code_hash = scratch->runtime.record.code.hash;
	if (code_announce(scratch) && key && !scratch->runtime.code_is_partial)
		shared_cache_store(key, cursor->code_hash);
	return true;
}

/* Sets the cursor's @function_bytes. An internal function has zeroes for a file and lines. */
static __always_inline bool php_read_function(struct scratch *scratch, __u64 function)
{
	const struct php_layout *layout = RUNTIME_LAYOUT(php, scratch);
	struct php_cursor *cursor = RUNTIME_CURSOR(php, scratch);
	__u8 *bytes = cursor->function_bytes;

	/* An internal one is shorter, and may be the last thing in its mapping. */
	if (!read_user(scratch, bytes, layout->function_first_line + sizeof(__u32), function) &&
	    !(read_user(scratch, bytes, PHP_INTERNAL_FUNCTION_BYTES, function) &&
	      php_is_internal(cursor)))
		return false;
	if (php_is_internal(cursor)) {
		*(__u64 *)&bytes[layout->function_file] = 0;
		*(__u32 *)&bytes[layout->function_first_line] = 0;
		*(__u32 *)&bytes[layout->function_instruction_count] = 0;
	}
	return true;
}
