/* Asks for a line of text in the status bar. */
#pragma once

#include "tui/screen.h"

enum prompt_state {
	PROMPT_EDITING,
	PROMPT_ACCEPTED,
	PROMPT_CANCELLED,
};

/* Shows the question on the last line, and takes one key for @text, which came from malloc(). */
enum prompt_state prompt_step(struct screen *screen, const char *question, char **text);
/* The whole answer, for the caller to free. NULL where none was given. */
char *prompt_read(struct screen *screen, const char *question, const char *suggestion);
