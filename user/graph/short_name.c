#include "graph/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

#define OPERATOR "operator"
#define ELIDED "<...>"

static bool is_identifier_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* The length of an operator's name at @text whose signs are no brackets, or 0. */
static size_t operator_length(const char *text)
{
	size_t length = strlen(OPERATOR);

	if (strncmp(text, OPERATOR, length) != 0)
		return strncmp(text, "->", 2) == 0 ? 2 : 0;
	length += strspn(text + length, "<>=-");
	return length + !strncmp(text + length, " <", 2);
}

/* What follows the '>' that closes the '<' at @text, or NULL. */
static const char *skip_arguments(const char *text)
{
	for (size_t depth = 0; *text; text += MAX(operator_length(text), 1)) {
		depth += *text == '<';
		if (*text == '>' && !--depth)
			return text + 1;
	}
	return NULL;
}

char *short_name(const char *name)
{
	char *result = xmalloc(strlen(name) + 1);
	char *end = result;
	/* Python's <module>, Java's <init> and Rust's <T as Trait> follow no name, and stay. */
	bool follows_name = false;

	while (*name) {
		size_t length = MAX(operator_length(name), 1);

		if (*name == '<' && follows_name) {
			const char *rest = skip_arguments(name);

			length = rest ? (size_t)(rest - name) : strlen(name);
			if (rest && length > strlen(ELIDED)) {
				end = stpcpy(end, ELIDED);
				name = rest;
				continue;
			}
		}
		follows_name = is_identifier_character(*name);
		end = mempcpy(end, name, length);
		name += length;
	}
	*end = '\0';
	return result;
}
