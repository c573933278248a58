/* Reads little-endian numbers from bytes that cannot be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end yields 0, and sets @failed for good. */
struct cursor {
	const uint8_t *next;
	size_t left;
	bool failed;
};

#define CURSOR_FAILED ((struct cursor){ .failed = true })

/* The rest of @cursor from @offset on. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
	if (!cursor.next || offset > cursor.left)
		return CURSOR_FAILED;
	return (struct cursor){ cursor.next + offset, cursor.left - offset, cursor.failed };
}

/* Splits off the next @size bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	struct cursor taken = { cursor->next, size };

	*cursor = cursor_at(*cursor, size);
	return cursor->failed ? CURSOR_FAILED : taken;
}

/* @size is at most 8. */
static inline uint64_t cursor_read(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor->next;
	uint64_t value = 0;

	*cursor = cursor_at(*cursor, size);
	if (!cursor->failed)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint64_t cursor_peek(struct cursor cursor, uint64_t offset, size_t size)
{
	cursor = cursor_at(cursor, offset);
	return cursor_read(&cursor, size);
}

static inline uint64_t cursor_read_uleb128(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_read(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	*cursor = CURSOR_FAILED;
	return 0;
}

static inline int64_t cursor_read_sleb128(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_read_uleb128(cursor);
	size_t bits = (before - cursor->left) * 7;

	if (bits && bits < 64 && (value >> (bits - 1)))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

/* NULL unless a string starts at @offset and ends within the bytes. */
static inline const char *cursor_string(struct cursor cursor, uint64_t offset)
{
	cursor = cursor_at(cursor, offset);
	return !cursor.failed && memchr(cursor.next, 0, cursor.left) ? (const char *)cursor.next :
								       NULL;
}
