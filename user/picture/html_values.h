/* The two ways in which values reach the page: as text in its JSON, and as LEB128 numbers. */
#pragma once

#include "base/containers.h"
#include "base/text.h"
#include "view/json_value.h"

static inline json_object *html_new_text(const char *bytes)
{
	AUTO_FREE char *text = text_printable(bytes);

	return json_object_new_string(text);
}

/* @bytes is an stb_ds array. */
static inline void html_put_number(unsigned char **bytes, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		arrput(*bytes, (number & 0x7f) | 0x80);
	arrput(*bytes, number);
}
