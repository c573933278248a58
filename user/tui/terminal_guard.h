/*
 * Restores the terminal however the program ends, and meanwhile keeps what is written to
 * standard error off the screen, to print it afterwards.
 */
#pragma once

#include <stdbool.h>

/* According to TERM. It is here to keep <term.h>, with its many macros, in one file. */
bool terminal_moves_cursor(void);

/*
 * To be called once the terminal's description is loaded, and before its modes are changed.
 * Returns a descriptor that is readable when there are messages, or -1.
 */
int terminal_guard_start(int terminal_fd);
/* Prints the messages. For after endwin(). */
void terminal_guard_stop(void);

/* The messages that came since the last call. Valid until the next. */
const char *terminal_guard_new_messages(void);
/* The last few hundred, a line each. */
const char *terminal_guard_all_messages(void);
