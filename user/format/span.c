#include "format/span.h"

#include <ctype.h>

#define HEXADECIMAL_DIGITS 16

const char *span_find(struct span span, const char *text)
{
	return span_size(span) ? memmem(span.start, span_size(span), text, strlen(text)) : NULL;
}

const char *span_find_last(struct span span, char character)
{
	return span_size(span) ? memrchr(span.start, character, span_size(span)) : NULL;
}

struct span span_trim(struct span span)
{
	while (span.start < span.end && isblank(*span.start))
		span.start++;
	while (span.end > span.start && isblank(span.end[-1]))
		span.end--;
	return span;
}

struct span span_first_word(struct span span)
{
	while (span.start < span.end && isblank(*span.start))
		span.start++;

	struct span word = { span.start, span.start };

	while (word.end < span.end && !isblank(*word.end))
		word.end++;
	return word;
}

struct span span_last_word(struct span span)
{
	while (span.end > span.start && isblank(span.end[-1]))
		span.end--;

	struct span word = { span.end, span.end };

	while (word.start > span.start && !isblank(word.start[-1]))
		word.start--;
	return word;
}

bool span_decimal(struct span span, uint64_t *value)
{
	uint64_t number = 0;

	for (const char *c = span.start; c < span.end; c++) {
		if (!isdigit(*c))
			return false;
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, *c - '0', &number))
			number = UINT64_MAX;
	}
	*value = number;
	return span_size(span);
}

bool span_hexadecimal(struct span span, uint64_t *value)
{
	uint64_t number = 0;

	if (!span_size(span) || span_size(span) > HEXADECIMAL_DIGITS)
		return false;
	for (const char *c = span.start; c < span.end; c++) {
		if (!isxdigit(*c))
			return false;
		number = number << 4 | (isdigit(*c) ? *c - '0' : tolower(*c) - 'a' + 10);
	}
	*value = number;
	return true;
}
