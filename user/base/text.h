/* Building text, also of other people's bytes. main() selects the C.UTF-8 locale for those. */
#pragma once

#include "base/log.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Replaces @text, which may be NULL, with a longer one. */
PRINTF_LIKE(2) void text_append(char **text, const char *format, ...);

/* @word as a shell would read it back, for the caller to free. */
char *text_shell_quoted(const char *word);

/* A copy, for the caller to free, with U+FFFD for each byte that is not valid UTF-8. */
char *text_valid_utf8(const char *bytes);

/*
 * The same, and U+FFFD also for what is obeyed and not drawn: control characters, marks that
 * reorder or hide text, and the noncharacters, which XML refuses.
 */
char *text_printable(const char *bytes);

/* For a JSON document: those characters become \uXXXX, except for its line ends. */
char *text_escape_unprintable(const char *bytes);
