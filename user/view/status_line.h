/* How a recording is going, on standard error if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Where the terminal is @shared with a command, it keeps to the right edge and leaves the cursor.
 */
void status_line_show(uint64_t elapsed_ns, uint64_t samples, uint64_t lost, bool shared);
void status_line_clear(void);
