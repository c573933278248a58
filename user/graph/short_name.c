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

/* The length of the operator's sign at @text, without the '<' of its template arguments. */
static size_t sign_length(const char *text)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
					     ">=",  "->",  "()",  "[]",	 "<",  ">" };

	/* clang's operator< for the type T. */
	if (strncmp(text, "<<", 2) == 0 && is_identifier_character(text[2]))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (strncmp(text, signs[i], strlen(signs[i])) == 0)
			return strlen(signs[i]);
	}
	return strspn(text, "+-*/%^&|~!=");
}

/* The length of the word, operator's name, arrow or lone sign at @text. */
static size_t token_length(const char *text)
{
	size_t length = 0;

	while (is_identifier_character(text[length]))
		length++;
	if (!length)
		return strncmp(text, "->", 2) == 0 ? 2 : 1;
	if (length != strlen(OPERATOR) || strncmp(text, OPERATOR, length) != 0)
		return length;
	length += sign_length(text + length);
	return length + !strncmp(text + length, " <", 2);
}

/* What follows the '>' that closes the '<' at @text, or NULL. */
static const char *skip_arguments(const char *text)
{
	for (size_t depth = 0; *text; text += token_length(text)) {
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
		size_t length = token_length(name);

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
