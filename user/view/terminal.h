/* Where text for people goes: standard output, through $PAGER and in colour if it is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/log.h"

enum colour {
	COLOUR_NONE,
	COLOUR_RED,
	COLOUR_GREEN,
	COLOUR_BOLD,
	COLOUR_DIM,
};

/* With only @stream set, it writes plain text to any file. */
struct terminal {
	FILE *stream;
	bool colour;
	bool paged;
};

/* From here on, a reader that has gone ends the output and not the program. */
struct terminal terminal_open(bool may_page);

/* Waits for the pager. Words a failure to write, which a closed pipe is not. */
int terminal_close(struct terminal *terminal);

PRINTF_LIKE(3)
void terminal_print(const struct terminal *terminal, enum colour colour, const char *format, ...);
