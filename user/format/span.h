/* Parts of a line of text, which is not copied or written to. Words are separated by blanks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *start, *end;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

static inline size_t span_size(struct span span)
{
	return span.end - span.start;
}

/* What @whole has on one side of @part, which lies within it. */
static inline struct span span_before(struct span whole, struct span part)
{
	return (struct span){ whole.start, part.start };
}

static inline struct span span_after(struct span whole, struct span part)
{
	return (struct span){ part.end, whole.end };
}

static inline bool span_starts_with(struct span span, const char *text)
{
	return span_size(span) >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

static inline bool span_ends_with(struct span span, const char *text)
{
	return span_size(span) >= strlen(text) &&
	       memcmp(span.end - strlen(text), text, strlen(text)) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
	return span_size(span) == strlen(text) && span_starts_with(span, text);
}

/* These two return NULL where there is no match. */
const char *span_find(struct span span, const char *text);
const char *span_find_last(struct span span, char character);

struct span span_trim(struct span span);

/* Empty where there is none. */
struct span span_first_word(struct span span);
struct span span_last_word(struct span span);

/* Whether @span is digits and nothing else. A @value that does not fit becomes UINT64_MAX. */
bool span_decimal(struct span span, uint64_t *value);
/* The same for up to 16 hexadecimal digits. */
bool span_hexadecimal(struct span span, uint64_t *value);
