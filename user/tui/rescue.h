/*
 * Gives the terminal back however the program ends, and meanwhile keeps what is written to
 * standard error off the screen, to print it afterwards.
 */
#pragma once

#include <stdbool.h>

/* By TERM. It stands here since display name.h has a `struct display name` of its own, which ours
 * cannot meet. */
bool terminal_moves_cursor(void);

/*
 * To be called once the terminal's description is loaded, and before its modes are changed.
 * Returns a descriptor that is readable when there are messages, or -1.
 */
int rescue_arm(int terminal_fd);
/* Prints the messages. For after endwin(). */
void rescue_disarm(void);

/* The messages that came since the last call. Valid until the next. */
const char *rescue_new_messages(void);
/* The last few hundred, a line each. */
const char *rescue_all_messages(void);
